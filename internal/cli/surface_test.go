package cli

import (
	"reflect"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cudaenv/cudaenv/internal/doctor"
	"github.com/cudaenv/cudaenv/internal/env/shell"
	"github.com/cudaenv/cudaenv/internal/testing/api"
)

func TestReleasedSurface(t *testing.T) {
	var features []string
	root := new(app).rootCommand()
	for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
		features = append(features, cmd.CommandPath())
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			features = append(features, cmd.CommandPath()+" --"+flag.Name+" "+flag.Value.Type())
		})
		for _, argument := range cmd.ValidArgs {
			features = append(features, cmd.CommandPath()+" "+argument)
		}
	}
	for _, name := range shell.Names() {
		features = append(features, "cuda-env env --shell="+name)
	}
	for command, record := range map[string]reflect.Type{
		"info": reflect.TypeFor[infoRecord](), "list": reflect.TypeFor[[]listRecord](), "explain": reflect.TypeFor[explanation](),
		"install": reflect.TypeFor[installRecord](), "install --list": reflect.TypeFor[[]releaseRecord](),
		"devices": reflect.TypeFor[devicesRecord](), "doctor": reflect.TypeFor[doctor.Report](), "inspect": reflect.TypeFor[inspectRecord](),
		"cache": reflect.TypeFor[cacheRecord](),
	} {
		features = append(features, jsonKeys("json "+command+" ", record)...)
	}
	api.Compare(t, "command.txt", features)
}

func jsonKeys(path string, value reflect.Type) (keys []string) {
	switch value.Kind() {
	case reflect.Slice:
		return jsonKeys(path+"[]", value.Elem())
	case reflect.Pointer:
		return []string{path + " " + value.Elem().Kind().String() + " or null"}
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(value) {
			if !field.Anonymous && field.IsExported() {
				keys = append(keys, jsonKeys(path+"."+field.Tag.Get("json"), field.Type)...)
			}
		}
		return keys
	default:
		return []string{path + " " + value.Kind().String()}
	}
}
