package fetch

import (
	"net/url"
	"regexp"
	"strings"
)

// hidden stands in a message for text that may be a credential.
const hidden = "***"

// nvidiaPath is the path of NVIDIA's own download site. It is public, so messages may show it.
const nvidiaPath = "/compute"

// displayAddress returns a site's address as messages show it, without a final slash.
//
// It has no user name, password or query. The path of an http: or https: address is hidden too, because some services
// put a token there, as in https://HOST/TOKEN/OWNER/REPOSITORY, and we cannot tell which segment is the token.
func displayAddress(address *url.URL) string {
	if address.Scheme == "file" {
		local := url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path, Opaque: address.Opaque}
		return strings.TrimSuffix(local.String(), "/")
	}
	server := address.Scheme + "://" + address.Host
	path := strings.TrimRight(address.Path, "/")
	if path == "" || path == nvidiaPath {
		return server + path
	}
	return server + "/" + hidden
}

// Redact hides the credentials in any addresses in a text that another program or library wrote.
// For example, "https://me:pw@host/TOKEN/noarch/repodata.json" becomes "https://***@host/***/repodata.json".
func Redact(text string) string {
	rules := []struct{ pattern, replacement string }{
		// A user name and password, even with an unescaped / or #.
		{`://\S*@`, "://" + hidden + "@"},
		// A user name and password without a scheme, as in the proxy address "me:password@host:3128".
		{`[^\s/'"]+:[^\s/]\S*@`, hidden + "@"},
		// A query, such as "?sig=TOKEN".
		{`(/[^\s?]*)\?[^\s'"]+`, "${1}?" + hidden},
		// conda's form for a channel's token. It is also found in paths without a host.
		{`/t/[^\s/]+/`, "/t/" + hidden + "/"},
	}
	for _, rule := range rules {
		text = regexp.MustCompile(rule.pattern).ReplaceAllString(text, rule.replacement)
	}
	addressWithPath := regexp.MustCompile(`(?i)(https?://[^\s/'"]+)/([^\s'"?<>()\[\]]+)`)
	return addressWithPath.ReplaceAllStringFunc(text, func(address string) string {
		groups := addressWithPath.FindStringSubmatch(address)
		server, path := groups[1], groups[2]
		return server + "/" + hidden + fileNameIn(path)
	})
}

// fileNameIn returns the last segment of a URL's path, with its slash, if that names a package or an index.
// Otherwise it returns "". The name tells the user which download failed.
func fileNameIn(path string) string {
	return regexp.MustCompile(`/[^/]+\.(json|zst|conda|bz2|xz|zip)[.,:;]?$`).FindString(path)
}

// redactedError shows an error of net/http without credentials. For example, net/http quotes the address in a
// Location header that it cannot parse, and that address may repeat the site's token.
type redactedError struct {
	cause    error
	sitePath string // The path in the site's address.
}

func (e redactedError) Error() string {
	text := e.cause.Error()
	if path := strings.TrimRight(e.sitePath, "/"); path != "" {
		text = strings.ReplaceAll(text, path+"/", "/"+hidden+"/") // A relative address has no host for Redact to find.
	}
	return Redact(text)
}

func (e redactedError) Unwrap() error { return e.cause }
