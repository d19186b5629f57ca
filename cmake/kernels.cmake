# Compiles the one kernel source for each instruction set. Only these objects get -m flags.
function(pursuit_add_kernels name)
  set(target pursuit_kernels_${name})
  string(TOUPPER ${name} macro)
  add_library(${target} OBJECT src/kernels/kernels.cpp)
  pursuit_configure(${target})
  target_include_directories(${target} PRIVATE include src)
  target_compile_definitions(${target} PRIVATE PURSUIT_${macro} PURSUIT_KERNEL_SET=${name}_kernels)
  target_compile_options(${target} PRIVATE -ffp-contract=fast -fno-math-errno ${ARGN})
  target_sources(pursuit PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

pursuit_add_kernels(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  pursuit_add_kernels(avx2 -mavx2 -mfma)
  pursuit_add_kernels(avx512 -mfma -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni
                      -mprefer-vector-width=512)
  set_property(SOURCE src/kernels/dispatch.cpp PROPERTY COMPILE_DEFINITIONS PURSUIT_X86)
endif()
