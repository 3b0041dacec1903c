package fetch

import "regexp"

// Redact hides the credentials in any addresses in a text that another program or library wrote.
func Redact(text string) string {
	for _, rule := range [][2]string{
		{`://\S*@`, "://***@"},               // A user name and password, even with an unescaped / or #.
		{`[^\s/'"]+:[^\s/]\S*@`, "***@"},     // The same without a scheme, as proxies are often written.
		{`/t/[^\s/]+/`, "/t/***/"},           // The token of a conda channel.
		{`(/[^\s?]*)\?[^\s'"]+`, "${1}?***"}, // A query, such as a signature.
	} {
		text = regexp.MustCompile(rule[0]).ReplaceAllString(text, rule[1])
	}
	return text
}

// redactedError shows an error without credentials. net/http quotes an address that it cannot follow, for example.
type redactedError struct{ cause error }

func (e redactedError) Error() string { return Redact(e.cause.Error()) }
func (e redactedError) Unwrap() error { return e.cause }
