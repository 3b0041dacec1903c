// Package fetch reads files from NVIDIA's download site or a mirror of it. It retries, resumes and verifies.
package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// MirrorVariable names a replacement for NVIDIA's site.
const MirrorVariable = "CUDA_ENV_MIRROR"

const maxRedirects = 10

// The ways in which a download fails.
var (
	ErrUnreachable = errors.New("cannot download")
	ErrMissing     = errors.New("not found")
	// ErrRefused is for HTTP 401 and 403. Object stores such as S3 also answer 403 for a file that they do not have.
	ErrRefused  = errors.New("the server refused access")
	ErrMismatch = errors.New("is not the expected file")
	ErrTooLarge = errors.New("is too large")
)

// Site is a download site. It is safe to use from many goroutines.
type Site struct {
	Attempts uint          // A download fails after this many requests in a row that bring no new data.
	Delay    time.Duration // The pause after the first such request. It doubles after each further one.
	Stall    time.Duration // How long a server may stay silent before we end the request.
	OnRetry  func()        // Called before each pause.

	address string   // For messages. It is the result of displayAddress, and so has no credentials.
	base    *url.URL // For requests.
	client  *http.Client
}

// New returns the site at an https:, http: or file: address. It makes no request.
func New(address string) (*Site, error) {
	// No error here quotes the address or url.Parse's message, because both may show a password.
	parsed, err := url.Parse(strings.Trim(address, " \t\r\n\"'"))
	if err != nil || hasStrayAt(parsed) {
		return nil, fmt.Errorf("%s is not a valid URL. In a user name or password, write / as %%2F, ? as %%3F, # as %%23, %% as %%25 "+
			"and a space as %%20. After the host's name, write @ as %%40", MirrorVariable)
	}
	site := &Site{
		Attempts: 4, Delay: 500 * time.Millisecond, Stall: 15 * time.Second, OnRetry: func() {},
		address: displayAddress(parsed),
		base:    parsed,
		client:  &http.Client{CheckRedirect: checkRedirect},
	}
	dir := localDir(parsed)
	switch {
	case (parsed.Scheme == "https" || parsed.Scheme == "http") && parsed.Host != "":
		// Without compression, the offset at which to resume is an offset in the file.
		site.client.Transport = &http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true, ForceAttemptHTTP2: true}
	case parsed.Scheme == "file" && filepath.IsAbs(dir):
		site.base = &url.URL{Scheme: "file", Path: "/"}
		site.client.Transport = http.NewFileTransport(http.Dir(dir))
	default:
		return nil, fmt.Errorf("%s must look like https://HOST/PATH, http://HOST/PATH or file:///ABSOLUTE/PATH", MirrorVariable)
	}
	return site, nil
}

// hasStrayAt reports whether an @ follows the host's name. In http://me:12/34@host the password "12/34" is not
// escaped, so url.Parse takes "me:12" for the host, and the rest of the password for a path that messages would show.
func hasStrayAt(address *url.URL) bool {
	return address.Scheme != "file" && strings.Contains(address.EscapedPath()+address.RawQuery+address.Fragment, "@")
}

// localDir returns the directory that a file: URL names (RFC 8089), or "".
func localDir(address *url.URL) string {
	local := address.Host == "" || address.Host == "localhost"
	switch {
	case runtime.GOOS != "windows" && local:
		return address.Path
	case runtime.GOOS != "windows":
		return ""
	case local:
		return filepath.FromSlash(strings.TrimPrefix(address.Path, "/") + address.Opaque)
	case strings.HasSuffix(address.Host, ":"): // People write file://C:/mirror for file:///C:/mirror.
		return filepath.FromSlash(address.Host + address.Path)
	}
	return filepath.FromSlash("//" + address.Host + address.Path)
}

var errRedirect = errors.New("refused a redirect")

func checkRedirect(next *http.Request, via []*http.Request) error {
	next.Header.Del("Referer") // The Referer header would give our address, with any token in it, to the next server.
	from, to := via[len(via)-1].URL.Scheme, next.URL.Scheme
	isUpgrade := from == "http" && to == "https"
	if to != from && !isUpgrade {
		return fmt.Errorf("%w from %s to %s", errRedirect, from, to)
	}
	if len(via) > maxRedirects {
		return fmt.Errorf("%w after following %d", errRedirect, maxRedirects)
	}
	return nil
}

// URL returns the address of a path on the site, for messages and JSON. It shows no credentials: see displayAddress.
func (s *Site) URL(path string) string {
	if path == "" {
		return s.address
	}
	return s.address + "/" + path
}

// Read returns a small file, or a directory's listing if path ends with a slash.
func (s *Site) Read(ctx context.Context, path string, limit int64) ([]byte, error) {
	body := &download{ctx: ctx, site: s, path: path, size: unknownSize}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s %w: the limit is %d bytes", s.URL(path), ErrTooLarge, limit)
	}
	return data, err
}
