package shell

import (
	"encoding/json"
	"strings"
)

// jsonObject prints one object from names to values, with null for a variable to remove.
type jsonObject struct{}

func (jsonObject) set(name, value string) (string, error) {
	if err := requireUTF8(value); err != nil {
		return "", err
	}
	text, err := json.Marshal(value)
	return `"` + name + `": ` + string(text), err
}

func (jsonObject) unset(name string) string { return `"` + name + `": null` }

func (jsonObject) fail() string { return "" }

func (jsonObject) enclose(members []string) string {
	return "{\n  " + strings.Join(members, ",\n  ") + "\n}\n"
}
