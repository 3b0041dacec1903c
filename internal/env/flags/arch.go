package flags

func arch(r Request) ([]string, error) {
	var options []string
	for _, code := range r.Targets {
		options = append(options, code.Gencode())
	}
	return options, nil
}
