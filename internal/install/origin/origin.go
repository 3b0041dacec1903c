// Package origin holds the address of NVIDIA's download site, and nothing else, so that tests can remove it.
//
// No test of this module may download from there. Package testenv empties Site in every test program, and has the
// linker empty it in every program that a test builds.
package origin

// Site is where toolkits are downloaded from when CUDA_ENV_MIRROR is not set.
var Site = "https://developer.download.nvidia.com/compute"
