"""Loads the module at the given path, launches `times(7)` and prints `word`."""

import sys
from ctypes import CDLL, addressof, byref, c_int, c_void_p

cuda = CDLL("libcuda.so.1")
context, module, kernel, address = c_void_p(), c_void_p(), c_void_p(), c_void_p()
number = c_int(7)

cuda.cuInit(0)
cuda.cuCtxCreate_v2(byref(context), 0, 0)
if error := cuda.cuModuleLoad(byref(module), sys.argv[1].encode()):
    print("error", error)
    sys.exit()
cuda.cuModuleGetFunction(byref(kernel), module, b"times")
cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, byref(c_void_p(addressof(number))), None)
cuda.cuModuleGetGlobal_v2(byref(address), None, module, b"word")
cuda.cuMemcpyDtoH_v2(byref(number), address, 4)
print(number.value)
