package ci

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// azure prints logging commands for the agent. It cannot unset a variable, so it empties it.
type azure struct{ Step }

func (a azure) Publish(setup Setup) error {
	variables, prepend, warning := setup.splitPath(a.Getenv("PATH"))
	err := checkValues("Azure Pipelines", slices.Concat(variables, asPathEntries(prepend), setup.outputs()), func(value string) error {
		if strings.Contains(value, "$(") {
			return errors.New("the agent expands $(NAME) in a value, and has no escape for it")
		}
		return nil
	})
	if err != nil {
		return err
	}
	var commands strings.Builder
	for _, change := range variables {
		// Without preservecase, CUDAToolkit_ROOT would arrive in capitals.
		commands.WriteString(azureCommand("task.setvariable variable="+change.Name+";preservecase=true", change.Value))
	}
	for _, dir := range prepend {
		commands.WriteString(azureCommand("task.prependpath", dir))
	}
	for _, output := range setup.outputs() {
		commands.WriteString(azureCommand("task.setvariable variable="+output.Name+";isOutput=true", output.Value))
	}
	if dir := a.Getenv("AGENT_TEMPDIRECTORY"); dir != "" {
		file, err := writeSummary(dir, setup.summary())
		if err != nil {
			return err
		}
		commands.WriteString(azureCommand("task.uploadsummary", file))
	}
	if warning != "" {
		a.Warn(warning)
	}
	_, err = io.WriteString(a.Stdout, commands.String()+setup.logLine())
	return err
}

func writeSummary(dir, text string) (string, error) {
	file, err := os.CreateTemp(dir, "cuda-env-*.md")
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(text)
	return file.Name(), errors.Join(err, file.Close())
}

func (a azure) Warn(message string) {
	_, _ = io.WriteString(a.Stdout, azureCommand("task.logissue type=warning", message))
}

func (a azure) Fail(message string) {
	_, _ = io.WriteString(a.Stdout, azureCommand("task.logissue type=error", message))
}

func azureCommand(command, data string) string {
	return fmt.Sprintf("##vso[%s]%s\n", command, strings.NewReplacer("%", "%AZP25", "\r", "%0D", "\n", "%0A").Replace(data))
}
