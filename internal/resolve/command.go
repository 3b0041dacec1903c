package resolve

import (
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cmdline"
	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/store"
)

// InstallCommand returns the command that installs what the fix needs. It is empty if the fix's Kind is Use or
// Impossible, or if no package manager can help and the user must download from Advice.Page.
func (f Fix) InstallCommand() string {
	switch f.Advice.Manager {
	case "":
		return ""
	case advice.CUDAEnv:
		return strings.Join(append([]string{f.Advice.String()}, f.installFlags...), " ")
	}
	return f.Advice.String()
}

// Flags returns the flags of cuda-env that choose the fix's toolkit once it is installed, quoted for the machine's shell.
func (f Fix) Flags() string { return strings.Join(f.choice.flags(), " ") }

// OnLoaderPath returns the same fix with --ld-path=always. The exports then put the toolkit on LD_LIBRARY_PATH even if
// its libraries override those of the active Python's wheels.
func (f Fix) OnLoaderPath() Fix {
	f.choice.forcesLoaderPath = true
	return f
}

// Command returns the line to paste into a POSIX shell, or into PowerShell on Windows. The line installs what is
// needed, and then sets up the shell. It is empty if Kind is Impossible, or if the user must download by hand.
func (f Fix) Command() string {
	if f.Advice.Manager == advice.Nix { // nix-shell starts a new shell, which is already set up.
		return f.InstallCommand()
	}
	return f.afterInstalling(f.choice.exports())
}

// ExecCommand is like Command, but the line runs one program with the toolkit, and leaves the shell as it is.
func (f Fix) ExecCommand(program ...string) string {
	words := []string{"cuda-env", "exec"}
	// `exec --install` installs and runs in one step, but it cannot be combined with --root.
	needsRoot := f.choice.Root != "" || f.choice.rootPattern != ""
	isFromNVIDIA := f.Advice.Manager == advice.CUDAEnv && f.Advice.Repository != advice.CondaForge
	installsItself := isFromNVIDIA && f.choice.File != nil && !needsRoot
	if installsItself {
		words = append(words, "--install")
	}
	words = append(words, f.choice.flags()...)
	words = append(words, "--")
	for _, word := range program {
		words = append(words, f.choice.word(word))
	}
	if installsItself {
		return strings.Join(words, " ")
	}
	return f.afterInstalling(strings.Join(words, " "))
}

// afterInstalling returns the line that installs what the fix needs and, if that succeeds, runs a command.
func (f Fix) afterInstalling(command string) string {
	switch install := f.InstallCommand(); {
	case f.Kind == Use:
		return command
	case install == "":
		return ""
	case f.choice.windows(): // Windows PowerShell 5 has no &&.
		return install + "; if ($?) { " + command + " }"
	default:
		return install + " && " + command
	}
}

// A choice holds the flags, such as --cuda or --root, with which a printed command chooses a toolkit.
type choice struct {
	Options
	// rootPattern stands in for Root if the toolkit is not installed yet, so that its patch number is unknown. It is a
	// directory of the store with a wildcard for the shell, such as STORE/toolkits/12.4.*-nvidia-linux-amd64.
	rootPattern      string
	forcesLoaderPath bool // See Fix.OnLoaderPath.
}

// choiceOf returns the user's own flags, plus those for the attempt's framework and components. If versions is not
// empty, the choice also asks for that range.
func (a attempt) choiceOf(versions string) choice {
	c := choice{Options: a.asked}
	c.ForPython = a.Framework != nil
	if a.Pin == nil || !slices.Equal(a.Require, a.Pin.Require) {
		c.Require = a.Require
	}
	// Even the pin's own version needs --cuda if the attempt overrides a lock, because --cuda makes a command ignore the lock.
	if versions != "" && (versions != a.Version || a.overrides != "") {
		c.Version = versions
	}
	return c
}

// choiceOfRoot returns a choice with --root. A command with --root ignores the pin file, so the choice repeats the two
// things that the exports would take from that file: the GPUs, and the required add-ons such as cuDNN.
func (a attempt) choiceOfRoot(root string) choice {
	addOns := slices.DeleteFunc(slices.Clone(a.Require), func(name component.Name) bool { return name.Row().AddOn == nil })
	return choice{Options: Options{Machine: a.Machine, Root: root, Require: addOns, GPUs: a.GPUs, File: a.File}}
}

// choiceOfInstalled returns the user's own flags if they already choose the installation, and otherwise --root.
func (a attempt) choiceOfInstalled(in *discover.Installation) choice {
	if own := a.choiceOf(""); in.Is(own.find()) {
		return own
	}
	return a.choiceOfRoot(in.Root)
}

// choiceOfNew returns the flags that will choose a toolkit once it has been installed. The search tries the store last,
// so these flags must rule out every toolkit that is on the machine now.
func (a attempt) choiceOfNew(versions string, release version.Version, source store.Source) choice {
	own := a.choiceOf(versions)
	rival := own.find()
	switch {
	case rival == nil:
		return own
	case own.ForPython && len(a.lacks(rival)) > 0:
		// --for-python ranks a complete toolkit above an incomplete one, so the new toolkit will win.
		return own
	case rival.NVCC == "" && !a.isForProgram():
		own.Require = append(slices.Clone(a.Require), component.NVCC)
		if own.find() == nil {
			return own
		}
	}
	home, err := store.Locate(a.Machine)
	if err != nil || !release.Exact() {
		return own
	}
	if source == store.CondaForge {
		return a.choiceOfRoot(home.Toolkit(release.String(), source).Dir)
	}
	inStore := a.choiceOfRoot("")
	inStore.rootPattern = home.Toolkit(release.String()+".*", source).Dir
	return inStore
}

// ExportsCommand returns the shortest command that sets up a shell for a toolkit that was just installed for the
// request. It is empty if every such command would choose another toolkit, so that the user must give --root.
func (r *Request) ExportsCommand(installed *discover.Installation) string {
	bare := Options{Machine: r.Machine, PinDir: ".", File: r.File}
	withVersion := bare
	withVersion.Version = installed.Version.String()
	withComponents := withVersion
	withComponents.Require = r.Require
	for _, options := range []Options{bare, withVersion, withComponents} {
		if c := (choice{Options: options}); installed.Is(c.find()) {
			return c.exports()
		}
	}
	// The store may hold two toolkits of this release, with different versions of cuDNN. If this one has the older
	// cuDNN because of an old GPU, only --gpu rules the other one out.
	hardware, _ := r.Hardware("install")
	withGPUs := choice{Options: withComponents}
	withGPUs.GPUs = hardware.GPUs
	if installed.Is(withGPUs.find()) {
		return withGPUs.exports()
	}
	return ""
}

// find returns the toolkit that the options choose now, or nil.
func (c choice) find() *discover.Installation {
	c.CheckPython = false
	request, err := Resolve(c.Options)
	if err != nil {
		return nil
	}
	result, err := discover.Find(request.Query())
	if err != nil {
		return nil
	}
	return result.Chosen
}

func (c choice) windows() bool { return c.Machine != nil && host.Paths(c.Machine).Windows }

// word quotes text for the machine's shell.
func (c choice) word(text string) string {
	if c.windows() {
		return cmdline.QuotePowerShell(text)
	}
	return cmdline.Quote(text)
}

// list turns "a, b" into the single word "a,b".
func (c choice) list(items string) string { return c.word(strings.ReplaceAll(items, " ", "")) }

// flags returns the words of the command line, quoted.
func (c choice) flags() (words []string) {
	switch {
	case c.rootPattern != "" && c.windows():
		words = append(words, "--root", "(Resolve-Path "+c.word(c.rootPattern)+").Path")
	case c.rootPattern != "":
		paths := host.Paths(c.Machine)
		words = append(words, "--root", c.word(paths.Dir(c.rootPattern))+"/"+paths.Base(c.rootPattern))
	case c.Root != "":
		words = append(words, "--root", c.word(c.Root))
	case c.Version != "":
		words = append(words, "--cuda", c.word(c.Version))
	}
	words = append(words, c.installFlags()...)
	if len(c.Require) > 0 {
		words = append(words, "--require", c.list(component.Join(component.Shorten(c.Require))))
	}
	if c.forcesLoaderPath {
		words = append(words, "--ld-path=always")
	}
	return words
}

// installFlags returns the flags that install and the exports both take, other than the version and the components.
func (c choice) installFlags() (words []string) {
	if c.File != nil {
		words = append(words, "--for-file", c.word(c.File.Path))
	}
	if c.ForPython {
		words = append(words, "--for-python")
	}
	if len(c.GPUs) > 0 {
		words = append(words, "--gpu", c.list(compat.JoinGPUs(c.GPUs)))
	}
	if c.ignoresPin() {
		words = append(words, "--no-pin")
	}
	return words
}

// ignoresPin reports whether the command needs --no-pin: the choice was made without a pin file, but a command in the
// working directory would find one.
func (c choice) ignoresPin() bool {
	if c.PinDir != "" || c.Root != "" || c.rootPattern != "" || c.Machine == nil {
		return false
	}
	pin, err := findPinFrom(c.Machine, ".")
	return pin != nil || err != nil
}

// exports returns the command that applies the exports of the choice.
func (c choice) exports() string {
	command := strings.Join(append([]string{"cuda-env"}, c.flags()...), " ")
	if c.windows() {
		return "(" + command + ") | Invoke-Expression"
	}
	return `eval "$(` + command + `)"`
}
