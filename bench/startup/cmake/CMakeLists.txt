cmake_minimum_required(VERSION 3.24)
project(find LANGUAGES C) # FindCUDAToolkit looks for threads, which needs a language.
find_package(CUDAToolkit REQUIRED)
