// Tells Python whether this processor can run the AVX2 module. It is built with no extra flags.
#include <Python.h>

PyMODINIT_FUNC PyInit__cpu() {  // NOLINT(bugprone-reserved-identifier): Python fixes the name.
  static PyModuleDef definition{
      PyModuleDef_HEAD_INIT, "_cpu", nullptr, -1, nullptr, nullptr, nullptr, nullptr, nullptr};
  PyObject* module = PyModule_Create(&definition);
  const bool fast = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (module != nullptr && PyModule_AddIntConstant(module, "has_avx2", fast ? 1 : 0) < 0) {
    Py_DecRef(module);
    return nullptr;
  }
  return module;
}
