package cudalib

// Needs returns the stems that a library opens by bare name, directly or late, in an order in
// which they can be loaded. Some exist in some releases only.
func Needs(stem string) []string {
	switch stem {
	case NVRTC:
		return []string{Builtins}
	case "cublas":
		return []string{"cublaslt"}
	case "cusparse":
		return []string{"nvjitlink"}
	case "cusolver":
		return []string{"nvjitlink", "cusparse", "cublaslt", "cublas"}
	case "cusolvermg":
		return []string{"nvjitlink", "cublaslt", "cublas"}
	case "cufftw":
		return []string{"cufft"}
	case "cudnn":
		return []string{
			"cublaslt", "cublas",
			"cudnn_graph", "cudnn_engines_precompiled", "cudnn_engines_runtime_compiled", "cudnn_heuristic",
			"cudnn_ops", "cudnn_cnn", "cudnn_adv",
			"cudnn_ops_infer", "cudnn_cnn_infer", "cudnn_adv_infer", // cuDNN 8.
			"cudnn_ops_train", "cudnn_cnn_train", "cudnn_adv_train",
		}
	}
	return nil
}
