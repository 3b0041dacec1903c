package component

// debianToolkit and debianDev are Debian's and Ubuntu's two large packages. The second has every header and library.
const (
	debianToolkit = "nvidia-cuda-toolkit"
	debianDev     = "nvidia-cuda-dev"
)

// Table is every component, in the order of reports. Its facts come from these sources:
//
//   - Libraries, Sonames, LoadFirst, WheelDirs and the Pip names: the catalog in NVIDIA/cuda-python,
//     cuda_pathfinder/cuda/pathfinder/_dynamic_libs, and jax_plugins/cuda/__init__.py in jax-ml/jax.
//   - Archive: NVIDIA's manifests, PRODUCT/redist/redistrib_RELEASE.json on its download site.
//     NixOS/nixpkgs keeps copies in pkgs/development/cuda-modules/_cuda/manifests.
//   - The Conda names: conda-forge's feedstocks, such as cuda-nvcc-impl-feedstock and cuda-cudart-feedstock.
//   - The Apt and DNF names: NVIDIA's repositories. The Debian names: Debian 12's nvidia-cuda-toolkit.
//   - Headers, Static and Tools: the files of conda-forge's CUDA 12.4, 12.9 and 13.0, and of Debian 12's 11.8.
//     Not compared with real files: those of the add-ons, cupti, nvfatbin, cufile, cudla, nvml, cuda-gdb and the
//     profilers, and the Places of the profilers.
//   - VersionMacros: the add-ons' own headers, which VersionHeaders names, and public build scripts that read them.
//   - Evidence and Records: real installations of cuDNN and NCCL. For other add-ons they are unconfirmed.
//
// A package name that no source confirms has a comment that says so. It is a guess from the names of similar packages.
var Table = []Row{
	{
		Name:        CUDART,
		Libraries:   []Library{{Name: "cudart", FollowsMajor: true}},
		Headers:     []string{"cuda_runtime_api.h"},
		WheelDirs:   []string{"nvidia/cuda_runtime"},
		Packages:    Packages{Apt: "cuda-cudart-{release}", Conda: "cuda-cudart", Pip: "nvidia-cuda-runtime-cu{major}=@<13 nvidia-cuda-runtime=@>=13", Debian: debianDev},
		DevPackages: Packages{Apt: "cuda-cudart-dev-{release}", Conda: "cuda-cudart-dev"},
		Archive:     Archive{Keys: "cuda_cudart"},
	},
	{
		Name:      Headers,
		Headers:   []string{"cuda.h", "cuda_runtime.h"},
		Prefixes:  []string{"cuda_", "cooperative_groups", "mma.h", "vector_", "driver_", "device_launch"},
		WheelDirs: []string{"nvidia/cuda_runtime"},
		Packages:  Packages{Apt: "cuda-cudart-dev-{release}", Conda: "cuda-cudart-dev", Pip: "nvidia-cuda-runtime-cu{major}=@<13 nvidia-cuda-runtime=@>=13", Debian: debianDev},
		Archive:   Archive{Keys: "cuda_cudart"},
	},
	{
		Name:      CRT,
		Headers:   []string{"crt/host_config.h"},
		Prefixes:  []string{"crt"},
		WheelDirs: []string{"nvidia/cuda_nvcc"},
		Packages: Packages{
			Apt: "cuda-nvcc-{release}@<12.2 cuda-crt-{release}@>=12.2", Conda: "cuda-nvcc@<12.2 cuda-crt-dev_{platform}@>=12.2",
			Pip: "nvidia-cuda-nvcc-cu{major}=@<13 nvidia-cuda-crt=@>=13", Debian: debianDev,
		},
		Archive: Archive{Keys: "cuda_nvcc@<13 cuda_crt@>=13"},
	},
	{
		Name:      CCCL,
		Headers:   []string{"cub/version.cuh", "cuda/std/version", "nv/target"},
		Prefixes:  []string{"thrust"},
		WheelDirs: []string{"nvidia/cuda_cccl"},
		Packages: Packages{
			Apt:    "cuda-cudart-dev-{release}@<11.3 cuda-thrust-{release}@11.3 cuda-cccl-{release}@>=11.4,<13.3 cccl-{release}@>=13.3",
			Conda:  "cuda-cccl",
			Pip:    "nvidia-cuda-cccl-cu{major}=@<13 nvidia-cuda-cccl=@>=13,<13.3 nvidia-cuda-cccl=={major}.*@>=13.3",
			Debian: "libcub-dev libthrust-dev libcu++-dev",
		},
		Archive: Archive{Keys: "cuda_cccl@<13.3 cccl@>=13.3"},
	},
	{
		Name:        NVRTC,
		Libraries:   []Library{{Name: "nvrtc", FollowsMajor: true, LoadFirst: []string{"nvrtc-builtins"}}, {Name: "nvrtc-builtins", FollowsMajor: true}},
		Headers:     []string{"nvrtc.h"},
		WheelDirs:   []string{"nvidia/cuda_nvrtc"},
		Packages:    Packages{Apt: "cuda-nvrtc-{release}", Conda: "cuda-nvrtc", Pip: "nvidia-cuda-nvrtc-cu{major}=@<13 nvidia-cuda-nvrtc=@>=13", Debian: debianDev},
		DevPackages: Packages{Apt: "cuda-nvrtc-dev-{release}", Conda: "cuda-nvrtc-dev"},
		Archive:     Archive{Keys: "cuda_nvrtc"},
	},
	{
		Name:      NVCC,
		Tools:     []string{"nvcc", "ptxas", "cicc", "nvlink", "fatbinary", "bin2c", "cudafe++"},
		Needs:     []Name{CUDART, CUDARTStatic, Headers, CRT, CCCL, Libdevice},
		WheelDirs: []string{"nvidia/cuda_nvcc"},
		Packages: Packages{
			Apt: "cuda-nvcc-{release}", Conda: "cuda-nvcc", Debian: debianToolkit,
			// Before CUDA 13, pip has no nvcc: nvidia-cuda-nvcc-cu12 has only ptxas. From CUDA 13 on, nvidia-cuda-crt
			// and nvidia-nvvm must be of the same release as nvcc.
			Pip: "nvidia-cuda-nvcc=@>=13 nvidia-cuda-crt=@>=13 nvidia-nvvm=@>=13",
		},
		Archive: Archive{Keys: "cuda_nvcc libnvvm@>=13"},
	},
	{
		Name:      Libdevice,
		WheelDirs: []string{"nvidia/cuda_nvcc"},
		Packages: Packages{
			Apt: "cuda-nvcc-{release}@<12.2 cuda-nvvm-{release}@>=12.2,<13 libnvvm-{release}@>=13",
			// Before 12.2, libdevice is in cuda-nvcc-tools. Advise cuda-nvcc instead, because cuda-nvcc-tools alone
			// installs an nvcc that cannot compile.
			Conda: "cuda-nvcc@<12.2 cuda-nvvm-tools@>=12.2",
			Pip:   "nvidia-cuda-nvcc-cu{major}=@<13 nvidia-nvvm=@>=13", Debian: debianToolkit,
		},
		Archive: Archive{Keys: "cuda_nvcc@<13 libnvvm@>=13"},
	},
	{
		Name:           CuBLAS,
		AlwaysVerified: true,
		Libraries: []Library{
			{Name: "cublas", FollowsMajor: true, LoadFirst: []string{"cublaslt"}},
			{Name: "cublasLt", FollowsMajor: true},
			{Name: "nvblas", FollowsMajor: true, LoadFirst: []string{"cublas"}},
		},
		Headers:     []string{"cublas_v2.h", "nvblas.h"},
		WheelDirs:   []string{"nvidia/cublas"},
		Packages:    Packages{Apt: "libcublas-{release}", Conda: "libcublas", Pip: "nvidia-cublas-cu{major}@<13 nvidia-cublas=={major}.*@>=13", Debian: debianDev},
		DevPackages: Packages{Apt: "libcublas-dev-{release}", Conda: "libcublas-dev"},
		Archive:     Archive{Keys: "libcublas"},
	},
	{
		Name:           CuFFT,
		AlwaysVerified: true,
		Libraries: []Library{
			{Name: "cufft", Sonames: []Soname{{11, 10}, {12, 11}, {13, 12}}},
			{Name: "cufftw", Sonames: []Soname{{11, 10}, {12, 11}, {13, 12}}, LoadFirst: []string{"cufft"}},
		},
		Headers:     []string{"cufft.h"},
		WheelDirs:   []string{"nvidia/cufft"},
		Packages:    Packages{Apt: "libcufft-{release}", Conda: "libcufft", Pip: "nvidia-cufft-cu{major}@<13 nvidia-cufft@>=13", Debian: debianDev},
		DevPackages: Packages{Apt: "libcufft-dev-{release}", Conda: "libcufft-dev"},
		Archive:     Archive{Keys: "libcufft"},
	},
	{
		Name:           CuRAND,
		AlwaysVerified: true,
		Libraries:      []Library{{Name: "curand"}},
		Headers:        []string{"curand.h"},
		WheelDirs:      []string{"nvidia/curand"},
		Packages:       Packages{Apt: "libcurand-{release}", Conda: "libcurand", Pip: "nvidia-curand-cu{major}@<13 nvidia-curand@>=13", Debian: debianDev},
		DevPackages:    Packages{Apt: "libcurand-dev-{release}", Conda: "libcurand-dev"},
		Archive:        Archive{Keys: "libcurand"},
	},
	{
		Name:           CuSOLVER,
		AlwaysVerified: true,
		Libraries: []Library{
			{Name: "cusolver", Sonames: []Soname{{11, 10}, {11, 11}, {12, 11}, {13, 12}}, LoadFirst: []string{"cusparse", "cublas"}},
			{Name: "cusolverMg", Sonames: []Soname{{11, 10}, {11, 11}, {12, 11}, {13, 12}}, LoadFirst: []string{"nvjitlink", "cublas"}},
		},
		Headers:     []string{"cusolver_common.h"},
		Needs:       []Name{CuBLAS, CuSPARSE},
		WheelDirs:   []string{"nvidia/cusolver"},
		Packages:    Packages{Apt: "libcusolver-{release}", Conda: "libcusolver", Pip: "nvidia-cusolver-cu{major}@<13 nvidia-cusolver@>=13", Debian: debianDev},
		DevPackages: Packages{Apt: "libcusolver-dev-{release}", Conda: "libcusolver-dev"},
		Archive:     Archive{Keys: "libcusolver"},
	},
	{
		Name:           CuSPARSE,
		AlwaysVerified: true,
		Libraries:      []Library{{Name: "cusparse", Sonames: []Soname{{11, 11}, {12, 12}, {13, 12}}, LoadFirst: []string{"nvjitlink"}}},
		Headers:        []string{"cusparse.h"},
		Needs:          []Name{NVJitLink},
		WheelDirs:      []string{"nvidia/cusparse"},
		Packages:       Packages{Apt: "libcusparse-{release}", Conda: "libcusparse", Pip: "nvidia-cusparse-cu{major}@<13 nvidia-cusparse@>=13", Debian: debianDev},
		DevPackages:    Packages{Apt: "libcusparse-dev-{release}", Conda: "libcusparse-dev"},
		Archive:        Archive{Keys: "libcusparse"},
	},
	{
		Name:           CUPTI,
		AlwaysVerified: true,
		Libraries:      []Library{{Name: "cupti", FollowsMajor: true}},
		Headers:        []string{"cupti.h"},
		WheelDirs:      []string{"nvidia/cuda_cupti"},
		Packages:       Packages{Apt: "cuda-cupti-{release}", Conda: "cuda-cupti", Pip: "nvidia-cuda-cupti-cu{major}=@<13 nvidia-cuda-cupti=@>=13", Debian: "libcupti-dev"},
		DevPackages:    Packages{Apt: "cuda-cupti-dev-{release}", DNF: "cuda-cupti-{release}", Conda: "cuda-cupti-dev"},
		Archive:        Archive{Keys: "cuda_cupti"},
	},
	{
		Name:           NVJitLink,
		AlwaysVerified: true,
		Libraries:      []Library{{Name: "nvJitLink", FollowsMajor: true}},
		Headers:        []string{"nvJitLink.h"},
		WheelDirs:      []string{"nvidia/nvjitlink"},
		Packages:       Packages{Apt: "libnvjitlink-{release}@>=12", Conda: "libnvjitlink@>=12", Pip: "nvidia-nvjitlink-cu{major}=@12 nvidia-nvjitlink=@>=13", Debian: debianDev + "@>=12"},
		DevPackages:    Packages{Apt: "libnvjitlink-dev-{release}@>=12", Conda: "libnvjitlink-dev@>=12"},
		Archive:        Archive{Keys: "libnvjitlink@>=12"},
	},
	{
		Name:           CuDNN,
		AlwaysVerified: true,
		Libraries: []Library{
			{Name: "cudnn", LoadFirst: []string{"cublas", "nvrtc"}},
			// cuDNN's parts are found by AddOn.PartPrefix. They are listed here only to give the order of loading,
			// which is unconfirmed.
			{Name: "cudnn_graph"},
			{Name: "cudnn_cnn", LoadFirst: []string{"cudnn_ops"}},
			{Name: "cudnn_adv", LoadFirst: []string{"cudnn_ops"}},
			// The parts of cuDNN 8.
			{Name: "cudnn_ops_infer"},
			{Name: "cudnn_cnn_infer", LoadFirst: []string{"cudnn_ops_infer"}},
			{Name: "cudnn_adv_infer", LoadFirst: []string{"cudnn_ops_infer"}},
			{Name: "cudnn_ops_train", LoadFirst: []string{"cudnn_ops_infer"}},
			{Name: "cudnn_cnn_train", LoadFirst: []string{"cudnn_ops_train", "cudnn_cnn_infer"}},
			{Name: "cudnn_adv_train", LoadFirst: []string{"cudnn_ops_train", "cudnn_adv_infer"}},
		},
		Headers:     []string{"cudnn.h"},
		Needs:       []Name{CuBLAS, NVRTC},
		WheelDirs:   []string{"nvidia/cudnn"},
		Packages:    Packages{Apt: "libcudnn{series}-cuda-{major}", Conda: "cudnn", Pip: "nvidia-cudnn-cu{major}", Debian: "nvidia-cudnn"},
		DevPackages: Packages{Apt: "libcudnn{series}-dev-cuda-{major}"},
		Archive:     Archive{Product: "cudnn", Keys: "cudnn"},
		AddOn: &AddOn{
			Title: "cuDNN", Series: 9, OldestSeries: 9, PartPrefix: "cudnn_", Variables: []string{"CUDNN"}, Bundled: true,
			VersionHeaders: []string{"cudnn_version.h", "cudnn.h"}, VersionMacros: [][3]string{{"CUDNN_MAJOR", "CUDNN_MINOR", "CUDNN_PATCHLEVEL"}},
			Evidence: []string{"cudnn_engines_precompiled", "cudnn_ops_infer"}, Records: []string{"nvidia-cudnn", "libcudnn", "cudnn"},
		},
	},
	{
		Name:           NCCL,
		LinuxOnly:      true,
		AlwaysVerified: true,
		Libraries:      []Library{{Name: "nccl"}},
		Headers:        []string{"nccl.h"},
		WheelDirs:      []string{"nvidia/nccl"},
		// In NVIDIA's repositories only the version tells the CUDA major, and the newest is for the newest CUDA.
		Packages:    Packages{Apt: "libnccl2=*+cuda{major}.*", DNF: "libnccl-*+cuda{major}.*", Conda: "nccl", Pip: "nvidia-nccl-cu{major}"},
		DevPackages: Packages{Apt: "libnccl-dev=*+cuda{major}.*", DNF: "libnccl-devel-*+cuda{major}.*"},
		// NVIDIA has manifests for NCCL, but those for CUDA 12 and 13 have given one address with
		// two checksums. So there is no Archive, and NCCL is installed from conda-forge.
		AddOn: &AddOn{
			Title: "NCCL", Variables: []string{"NCCL"}, Bundled: true,
			VersionHeaders: []string{"nccl.h"}, VersionMacros: [][3]string{{"NCCL_MAJOR", "NCCL_MINOR", "NCCL_PATCH"}},
			Records: []string{"nvidia-nccl", "nccl"},
		},
	},
	{
		Name:      CUDARTStatic,
		Static:    []string{"cudart_static", "cudadevrt"},
		WheelDirs: []string{"nvidia/cuda_runtime"},
		Packages:  Packages{Apt: "cuda-cudart-dev-{release}", Conda: "cuda-cudart-static", Pip: "nvidia-cuda-runtime=@>=13", Debian: debianDev},
		Archive:   Archive{Keys: "cuda_cudart"},
	},
	{
		// Unconfirmed: cuda-culibos-static.
		Name:      "culibos",
		LinuxOnly: true,
		Static:    []string{"culibos"},
		Packages:  Packages{Apt: "cuda-cudart-dev-{release}@<13 cuda-culibos-dev-{release}@>=13", Conda: "cuda-cudart-static@<13 cuda-culibos-static@>=13", Pip: "nvidia-cuda-culibos=@>=13", Debian: debianDev},
		Archive:   Archive{Keys: "cuda_cudart@<13 cuda_culibos@>=13"},
	},
	{
		Name:     "nvptxcompiler",
		Static:   []string{"nvptxcompiler_static"},
		Headers:  []string{"nvPTXCompiler.h"},
		Packages: Packages{Apt: "cuda-nvcc-{release}@<13 libnvptxcompiler-{release}@>=13", Conda: "cuda-nvcc@<12.9 libnvptxcompiler-dev@>=12.9", Pip: "nvidia-nvptxcompiler=@>=13", Debian: debianDev},
		Archive:  Archive{Keys: "cuda_nvcc@<13 libnvptxcompiler@>=13"},
	},
	{
		// A g++ that the toolkit's nvcc accepts. It has no files in the toolkit: see package hostcc.
		Name:  GXX,
		Needs: []Name{NVCC},
	},
	{
		Name:           "nvvm",
		AlwaysVerified: true,
		Libraries:      []Library{{Name: "nvvm"}},
		Headers:        []string{"nvvm.h"},
		Places:         []string{"nvvm/include"},
		WheelDirs:      []string{"nvidia/cuda_nvcc"},
		Packages: Packages{
			Apt: "cuda-nvcc-{release}@<12.2 cuda-nvvm-{release}@>=12.2,<13 libnvvm-{release}@>=13", Conda: "cuda-nvcc@<12.2 cuda-nvvm-impl@>=12.2",
			Pip: "nvidia-cuda-nvcc-cu{major}=@<13 nvidia-nvvm=@>=13", Debian: debianDev,
		},
		Archive: Archive{Keys: "cuda_nvcc@<13 libnvvm@>=13"},
	},
	{
		Name:        "nvfatbin",
		Libraries:   []Library{{Name: "nvfatbin", FollowsMajor: true}},
		Headers:     []string{"nvFatbin.h"},
		WheelDirs:   []string{"nvidia/nvfatbin"},
		Packages:    Packages{Apt: "libnvfatbin-{release}@>=12.4", Conda: "libnvfatbin@>=12.4", Pip: "nvidia-nvfatbin-cu{major}=@>=12.4,<13 nvidia-nvfatbin=@>=13"},
		DevPackages: Packages{Apt: "libnvfatbin-dev-{release}@>=12.4", Conda: "libnvfatbin-dev@>=12.4"},
		Archive:     Archive{Keys: "libnvfatbin@>=12.4"},
	},
	{
		Name:        "nvjpeg",
		Libraries:   []Library{{Name: "nvjpeg", FollowsMajor: true}},
		Headers:     []string{"nvjpeg.h"},
		WheelDirs:   []string{"nvidia/nvjpeg"},
		Packages:    Packages{Apt: "libnvjpeg-{release}", Conda: "libnvjpeg", Pip: "nvidia-nvjpeg-cu{major}@<13 nvidia-nvjpeg=={major}.*@>=13", Debian: debianDev},
		DevPackages: Packages{Apt: "libnvjpeg-dev-{release}", Conda: "libnvjpeg-dev"},
		Archive:     Archive{Keys: "libnvjpeg"},
	},
	{
		Name: "npp",
		Libraries: []Library{
			{Name: "nppc", FollowsMajor: true},
			{Name: "nppial", FollowsMajor: true, LoadFirst: []string{"nppc"}},
			{Name: "nppicc", FollowsMajor: true, LoadFirst: []string{"nppc"}},
			{Name: "nppidei", FollowsMajor: true, LoadFirst: []string{"nppc"}},
			{Name: "nppif", FollowsMajor: true, LoadFirst: []string{"nppc"}},
			{Name: "nppig", FollowsMajor: true, LoadFirst: []string{"nppc"}},
			{Name: "nppim", FollowsMajor: true, LoadFirst: []string{"nppc"}},
			{Name: "nppist", FollowsMajor: true, LoadFirst: []string{"nppc"}},
			{Name: "nppisu", FollowsMajor: true, LoadFirst: []string{"nppc"}},
			{Name: "nppitc", FollowsMajor: true, LoadFirst: []string{"nppc"}},
			{Name: "npps", FollowsMajor: true, LoadFirst: []string{"nppc"}},
		},
		Headers:     []string{"npp.h"},
		Prefixes:    []string{"npp"},
		WheelDirs:   []string{"nvidia/npp"},
		Packages:    Packages{Apt: "libnpp-{release}", Conda: "libnpp", Pip: "nvidia-npp-cu{major}@<13 nvidia-npp=={major}.*@>=13", Debian: debianDev},
		DevPackages: Packages{Apt: "libnpp-dev-{release}", Conda: "libnpp-dev"},
		Archive:     Archive{Keys: "libnpp"},
	},
	{
		Name:        "cufile",
		LinuxOnly:   true,
		Libraries:   []Library{{Name: "cufile"}, {Name: "cufile_rdma"}},
		Headers:     []string{"cufile.h"},
		WheelDirs:   []string{"nvidia/cufile"},
		Packages:    Packages{Apt: "libcufile-{release}@>=11.4", Conda: "libcufile", Pip: "nvidia-cufile-cu{major}@12 nvidia-cufile@>=13", Debian: "libcufile-dev"},
		DevPackages: Packages{Apt: "libcufile-dev-{release}@>=11.4", Conda: "libcufile-dev"},
		Archive:     Archive{Keys: "libcufile"},
	},
	{
		Name:        "cudla",
		Libraries:   []Library{{Name: "cudla"}},
		Headers:     []string{"cudla.h"},
		Packages:    Packages{Apt: "libcudla-{release}@>=11.4"},
		DevPackages: Packages{Apt: "libcudla-dev-{release}@>=11.4"},
		Archive:     Archive{Keys: "libcudla@>=11.8"},
	},
	{
		Name:           "nvtx",
		Libraries:      []Library{{Name: "nvToolsExt"}, {Name: "nvtx3interop"}},
		Headers:        []string{"nvtx3/nvToolsExt.h"},
		Prefixes:       []string{"nvtx"},
		HeadersSuffice: true,
		WheelDirs:      []string{"nvidia/nvtx"},
		Packages:       Packages{Apt: "cuda-nvtx-{release}", Conda: "cuda-nvtx", Pip: "nvidia-nvtx-cu{major}=@<13 nvidia-nvtx=@>=13", Debian: debianDev},
		DevPackages:    Packages{Conda: "cuda-nvtx-dev"},
		Archive:        Archive{Keys: "cuda_nvtx"},
	},
	{
		Name:     "profiler-api",
		Headers:  []string{"cuda_profiler_api.h", "cudaProfiler.h"},
		Packages: Packages{Apt: "cuda-nvprof-{release}@<11.8 cuda-profiler-api-{release}@>=11.8", Conda: "cuda-profiler-api", Pip: "nvidia-cuda-profiler-api=@>=13", Debian: debianDev},
		Archive:  Archive{Keys: "cuda_nvprof@<11.8 cuda_profiler_api@>=11.8"},
	},

	// The driver's libraries, besides libcuda itself.
	{
		Name:        "nvml",
		Libraries:   []Library{{Name: "nvidia-ml", DLL: "nvml"}},
		Headers:     []string{"nvml.h"},
		FromDriver:  true,
		WheelDirs:   []string{"nvidia/nvml_dev"},
		DevPackages: Packages{Apt: "cuda-nvml-dev-{release}", Conda: "cuda-nvml-dev", Pip: "nvidia-nvml-dev-cu{major}=@<13 nvidia-nvml-dev=@>=13", Debian: "libnvidia-ml-dev"},
		Archive:     Archive{Keys: "cuda_nvml_dev"},
	},
	{Name: "nvcudla", Libraries: []Library{{Name: "nvcudla"}}, FromDriver: true},

	// Tools.
	{
		Name: "cuobjdump", Tools: []string{"cuobjdump"}, Needs: []Name{"nvdisasm"},
		Packages: Packages{Apt: "cuda-cuobjdump-{release}", Conda: "cuda-cuobjdump", Debian: debianToolkit},
		Archive:  Archive{Keys: "cuda_cuobjdump"},
	},
	{
		Name: "nvdisasm", Tools: []string{"nvdisasm"},
		Packages: Packages{Apt: "cuda-nvdisasm-{release}", Conda: "cuda-nvdisasm", Debian: debianToolkit},
		Archive:  Archive{Keys: "cuda_nvdisasm"},
	},
	{
		Name: "nvprune", Tools: []string{"nvprune"},
		Packages: Packages{Apt: "cuda-nvprune-{release}", Conda: "cuda-nvprune", Debian: debianToolkit},
		Archive:  Archive{Keys: "cuda_nvprune"},
	},
	{
		Name: "cuxxfilt", Tools: []string{"cu++filt"},
		Packages: Packages{Apt: "cuda-cuxxfilt-{release}", Conda: "cuda-cuxxfilt", Debian: debianToolkit},
		Archive:  Archive{Keys: "cuda_cuxxfilt"},
	},
	{
		Name: "cuda-gdb", Tools: []string{"cuda-gdb", "cuda-gdbserver"}, Needs: []Name{"cuobjdump"},
		LinuxOnly: true,
		Packages:  Packages{Apt: "cuda-gdb-{release}", Conda: "cuda-gdb", Debian: "nvidia-cuda-gdb"},
		Archive:   Archive{Keys: "cuda_gdb"},
	},
	{
		Name: "compute-sanitizer", Tools: []string{"compute-sanitizer"}, Places: []string{"compute-sanitizer"},
		Packages: Packages{Apt: "cuda-sanitizer-{release}", Conda: "cuda-sanitizer-api", Debian: debianToolkit},
		Archive:  Archive{Keys: "cuda_sanitizer_api"},
	},
	{
		Name: "nvprof", Tools: []string{"nvprof"}, Needs: []Name{CUPTI},
		Packages: Packages{Apt: "cuda-nvprof-{release}@<13", Conda: "cuda-nvprof@<13", Debian: "nvidia-profiler"},
		Archive:  Archive{Keys: "cuda_nvprof@<13"},
	},
	{
		Name: "nsight-compute", Tools: []string{"ncu", "ncu-ui"},
		Places: []string{
			"nsight-compute*", "nsight-compute/*", "../../profilers/Nsight_Compute", "/opt/nvidia/nsight-compute/*",
			"{ProgramFiles}/NVIDIA Corporation/Nsight Compute*/target/windows-desktop-win7-x64",
		},
		Packages: Packages{Apt: "cuda-nsight-compute-{release}", Conda: "nsight-compute", Debian: "nsight-compute"},
		Archive:  Archive{Keys: "nsight_compute"},
	},
	{
		Name: "nsight-systems", Tools: []string{"nsys", "nsys-ui"},
		// Before 2025.5.2, the bin/nsys of NVIDIA's archive is a wrapper that does not work outside the installer's layout.
		FirstPlaces: []string{"nsight-systems/*/bin"},
		Places: []string{
			"nsight-systems*/bin", "../../profilers/Nsight_Systems/bin", "/opt/nvidia/nsight-systems/*/bin",
			"/opt/nvidia/nsight-systems-cli/*/bin", "{ProgramFiles}/NVIDIA Corporation/Nsight Systems*/target-windows-x64",
		},
		Packages: Packages{Apt: "cuda-nsight-systems-{release}", Debian: "nsight-systems"},
		Archive:  Archive{Keys: "nsight_systems"},
	},

	// Add-ons, besides cuDNN and NCCL.
	{
		Name: "cutensor",
		Libraries: []Library{
			{Name: "cutensor", LoadFirst: []string{"cublaslt"}},
			{Name: "cutensorMg", LoadFirst: []string{"cutensor"}},
			{Name: "cutensorMp", LoadFirst: []string{"cutensor", "cudart", "nccl"}},
		},
		Headers:     []string{"cutensor.h"},
		Needs:       []Name{CuBLAS},
		WheelDirs:   []string{"cutensor"},
		Packages:    Packages{Apt: "libcutensor{series}-cuda-{major}@>=12", Conda: "cutensor", Pip: "cutensor-cu{major}"},
		DevPackages: Packages{Apt: "libcutensor{series}-dev-cuda-{major}@>=12"},
		Archive:     Archive{Product: "cutensor", Keys: "libcutensor"},
		AddOn: &AddOn{
			Title: "cuTENSOR", Series: 2, OldestSeries: 2, Variables: []string{"CUTENSOR"}, Records: []string{"cutensor", "libcutensor"},
			VersionHeaders: []string{"cutensor.h"}, VersionMacros: [][3]string{{"CUTENSOR_MAJOR", "CUTENSOR_MINOR", "CUTENSOR_PATCH"}},
		},
	},
	{
		Name:        "cusparselt",
		Libraries:   []Library{{Name: "cusparseLt"}},
		Headers:     []string{"cusparseLt.h"},
		Needs:       []Name{CuSPARSE},
		WheelDirs:   []string{"nvidia/cusparselt", "cusparselt"},
		Packages:    Packages{Apt: "libcusparselt0-cuda-{major}@>=12.9", Conda: "cusparselt", Pip: "nvidia-cusparselt-cu{major}@>=12"},
		DevPackages: Packages{Apt: "libcusparselt0-dev-cuda-{major}@>=12.9", Conda: "cusparselt-dev"},
		Archive:     Archive{Product: "cusparselt", Keys: "libcusparse_lt"},
		AddOn: &AddOn{
			Title: "cuSPARSELt", Variables: []string{"CUSPARSELT"}, Records: []string{"nvidia-cusparselt", "libcusparselt", "cusparselt"},
			VersionHeaders: []string{"cusparseLt.h"}, VersionMacros: [][3]string{{"CUSPARSELT_VER_MAJOR", "CUSPARSELT_VER_MINOR", "CUSPARSELT_VER_PATCH"}},
		},
	},
	{
		Name:        "cudss",
		Libraries:   []Library{{Name: "cudss", LoadFirst: []string{"cublas"}}},
		Headers:     []string{"cudss.h"},
		Needs:       []Name{CuBLAS},
		Packages:    Packages{Apt: "libcudss{series}-cuda-{major}@>=12", Conda: "libcudss@>=12", Pip: "nvidia-cudss-cu{major}@>=12"},
		DevPackages: Packages{Apt: "libcudss{series}-dev-cuda-{major}@>=12", Conda: "libcudss-dev@>=12"},
		Archive:     Archive{Product: "cudss", Keys: "libcudss"},
		AddOn: &AddOn{
			Title: "cuDSS", Series: 1, Variables: []string{"CUDSS"}, Records: []string{"nvidia-cudss", "libcudss"},
			VersionHeaders: []string{"cudss.h"}, VersionMacros: [][3]string{{"CUDSS_VERSION_MAJOR", "CUDSS_VERSION_MINOR", "CUDSS_VERSION_PATCH"}},
		},
	},
	{
		Name:      "nvshmem",
		LinuxOnly: true,
		Libraries: []Library{{Name: "nvshmem_host"}},
		Static:    []string{"nvshmem_device"},
		// The entries after nvshmem.h are directories of headers. They are listed because their names do not start
		// with "nvshmem", so Prefixes does not match them.
		Headers:     []string{"nvshmem.h", "device", "host", "device_host", "device_host_transport", "bootstrap_device_host", "non_abi"},
		Prefixes:    []string{"nvshmem"},
		WheelDirs:   []string{"nvidia/nvshmem"},
		Packages:    Packages{Apt: "libnvshmem3-cuda-{major}", Conda: "libnvshmem3@>=12", Pip: "nvidia-nvshmem-cu{major}"},
		DevPackages: Packages{Apt: "libnvshmem3-dev-cuda-{major}", Conda: "libnvshmem-dev@>=12"},
		Archive:     Archive{Product: "nvshmem", Keys: "libnvshmem"},
		AddOn: &AddOn{
			Title: "NVSHMEM", Variables: []string{"NVSHMEM"}, Records: []string{"nvidia-nvshmem", "libnvshmem"},
			VersionHeaders: []string{"non_abi/nvshmem_version.h"},
			VersionMacros:  [][3]string{{"NVSHMEM_VENDOR_MAJOR_VERSION", "NVSHMEM_VENDOR_MINOR_VERSION", "NVSHMEM_VENDOR_PATCH_VERSION"}},
		},
	},
	{
		Name: "tensorrt",
		Libraries: []Library{
			{Name: "nvinfer"}, {Name: "nvinfer_plugin", LoadFirst: []string{"nvinfer"}}, {Name: "nvonnxparser", LoadFirst: []string{"nvinfer"}},
			{Name: "nvinfer_lean"}, {Name: "nvinfer_dispatch"},
		},
		Headers:     []string{"NvInfer.h"},
		Tools:       []string{"trtexec"},
		Prefixes:    []string{"nvonnx"},
		Places:      []string{"/usr/src/tensorrt/bin"},
		WheelDirs:   []string{"tensorrt_libs"},
		Packages:    Packages{Apt: "libnvinfer{series}=*+cuda{major}.*", DNF: "libnvinfer{series}-*.cuda{major}.*", Pip: "tensorrt-cu{major}-libs"},
		DevPackages: Packages{Apt: "libnvinfer-dev=*+cuda{major}.* libnvinfer-headers-dev=*+cuda{major}.*", DNF: "libnvinfer-devel-*.cuda{major}.*", Pip: none},
		AddOn: &AddOn{
			Title: "TensorRT", Series: 11, OldestSeries: 10, Variables: []string{"TENSORRT", "TRT"}, Records: []string{"tensorrt"}, Evidence: []string{"nvinfer_plugin", "nvinfer"},
			VersionHeaders: []string{"NvInferVersion.h"},
			VersionMacros: [][3]string{
				{"NV_TENSORRT_MAJOR", "NV_TENSORRT_MINOR", "NV_TENSORRT_PATCH"},
				// In newer releases, such as 10.13, the macros above are defined as these, and not as numbers.
				{"TRT_MAJOR_ENTERPRISE", "TRT_MINOR_ENTERPRISE", "TRT_PATCH_ENTERPRISE"},
			},
		},
	},
	{
		// Unconfirmed: libcublasmp-dev.
		Name:      "cublasmp",
		LinuxOnly: true,
		Libraries: []Library{{Name: "cublasmp", LoadFirst: []string{"cublas", "nccl", "nvshmem_host"}}},
		Headers:   []string{"cublasmp.h"},
		Needs:     []Name{CuBLAS},
		WheelDirs: []string{"nvidia/cublasmp/cu{major}"},
		Packages:  Packages{Conda: "libcublasmp@>=12", Pip: "nvidia-cublasmp-cu{major}@>=12"}, DevPackages: Packages{Conda: "libcublasmp-dev@>=12"},
		Archive: Archive{Product: "cublasmp", Keys: "libcublasmp"},
		AddOn:   &AddOn{Title: "cuBLASMp", Variables: []string{"CUBLASMP"}, Records: []string{"nvidia-cublasmp", "libcublasmp"}},
	},
	{
		// Unconfirmed: libcufftmp-dev.
		Name:      "cufftmp",
		LinuxOnly: true,
		Libraries: []Library{{Name: "cufftMp", LoadFirst: []string{"nvshmem_host"}}},
		Headers:   []string{"cufftMp.h"},
		WheelDirs: []string{"nvidia/cufftmp/cu{major}"},
		Packages:  Packages{Conda: "libcufftmp@>=12", Pip: "nvidia-cufftmp-cu{major}@>=12"}, DevPackages: Packages{Conda: "libcufftmp-dev@>=12"},
		AddOn: &AddOn{Title: "cuFFTMp", Variables: []string{"CUFFTMP"}, Records: []string{"nvidia-cufftmp", "libcufftmp"}},
	},
	{
		Name:      "cusolvermp",
		LinuxOnly: true,
		Libraries: []Library{{Name: "cusolverMp", LoadFirst: []string{"cudart", "cusolver", "nccl"}}},
		Headers:   []string{"cusolverMp.h"},
		Needs:     []Name{CuSOLVER},
		Packages:  Packages{Pip: "nvidia-cusolvermp-cu{major}@>=12"},
		Archive:   Archive{Product: "cusolvermp", Keys: "libcusolvermp"},
		AddOn:     &AddOn{Title: "cuSOLVERMp", Variables: []string{"CUSOLVERMP"}, Records: []string{"nvidia-cusolvermp", "libcusolvermp"}},
	},
	{
		Name:      "mathdx",
		Libraries: []Library{{Name: "mathdx", LoadFirst: []string{"nvrtc"}}},
		Headers:   []string{"libmathdx.h"},
		Needs:     []Name{NVRTC},
		Packages:  Packages{Pip: "nvidia-libmathdx-cu{major}@>=12"},
		AddOn:     &AddOn{Title: "libmathdx", Variables: []string{"MATHDX", "LIBMATHDX"}, Records: []string{"nvidia-libmathdx", "libmathdx"}},
	},
	{
		Name:      "custatevec",
		LinuxOnly: true,
		Libraries: []Library{{Name: "custatevec", LoadFirst: []string{"cublas"}}},
		Headers:   []string{"custatevec.h"},
		Needs:     []Name{CuBLAS},
		WheelDirs: []string{"cuquantum"},
		Packages:  Packages{Conda: "custatevec", Pip: "custatevec-cu{major}"},
		Archive:   Archive{Product: "cuquantum", Keys: "cuquantum"},
		AddOn:     &AddOn{Title: "cuStateVec", Variables: []string{"CUQUANTUM"}, Records: []string{"custatevec"}},
	},
	{
		// Unconfirmed: the Conda name, here and for cudensitymat.
		Name:      "cutensornet",
		LinuxOnly: true,
		Libraries: []Library{{Name: "cutensornet", LoadFirst: []string{"cutensor", "cusolver"}}},
		Headers:   []string{"cutensornet.h"},
		Needs:     []Name{"cutensor", CuSOLVER},
		WheelDirs: []string{"cuquantum"},
		Packages:  Packages{Conda: "cutensornet", Pip: "cutensornet-cu{major}"},
		Archive:   Archive{Product: "cuquantum", Keys: "cuquantum"},
		AddOn:     &AddOn{Title: "cuTensorNet", Variables: []string{"CUQUANTUM"}, Records: []string{"cutensornet"}},
	},
	{
		Name:      "cudensitymat",
		LinuxOnly: true,
		Libraries: []Library{{Name: "cudensitymat", LoadFirst: []string{"cutensornet", "curand"}}},
		Headers:   []string{"cudensitymat.h"},
		Needs:     []Name{"cutensornet", CuRAND},
		WheelDirs: []string{"cuquantum"},
		Packages:  Packages{Conda: "cudensitymat", Pip: "cudensitymat-cu{major}"},
		Archive:   Archive{Product: "cuquantum", Keys: "cuquantum"},
		AddOn:     &AddOn{Title: "cuDensityMat", Variables: []string{"CUQUANTUM"}, Records: []string{"cudensitymat"}},
	},
	{
		Name:      "cupauliprop",
		LinuxOnly: true,
		Libraries: []Library{{Name: "cupauliprop"}},
		Headers:   []string{"cupauliprop.h"},
		WheelDirs: []string{"cuquantum"},
		Packages:  Packages{Conda: "cupauliprop@>=12", Pip: "cupauliprop-cu{major}@>=12"},
		Archive:   Archive{Product: "cuquantum", Keys: "cuquantum@>=12"},
		AddOn:     &AddOn{Title: "cuPauliProp", Variables: []string{"CUQUANTUM"}, Records: []string{"cupauliprop"}},
	},
	{
		Name:      "custabilizer",
		LinuxOnly: true,
		Libraries: []Library{{Name: "custabilizer"}},
		Headers:   []string{"custabilizer.h"},
		WheelDirs: []string{"cuquantum"},
		Packages:  Packages{Pip: "custabilizer-cu{major}@>=12"},
		Archive:   Archive{Product: "cuquantum", Keys: "cuquantum@>=12"},
		AddOn:     &AddOn{Title: "cuStabilizer", Variables: []string{"CUQUANTUM"}, Records: []string{"custabilizer"}},
	},
	{
		Name:      "nvpl-fft",
		LinuxOnly: true,
		Libraries: []Library{{Name: "nvpl_fftw"}},
		Headers:   []string{"nvpl_fftw.h"},
		WheelDirs: []string{"nvpl"},
		Packages:  Packages{Pip: "nvpl-fft"},
		Archive:   Archive{Product: "nvpl", Keys: "nvpl_fft"},
		AddOn:     &AddOn{Title: "NVPL FFT", Variables: []string{"NVPL"}, AnyCUDA: true},
	},
}
