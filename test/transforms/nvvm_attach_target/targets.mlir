// RUN: sparse-opt %s --nvvm-attach-target='module=^b chip=sm_80' \
// RUN:   --nvvm-attach-target='chip=sm_90 O=3 fast l=a.bc ptxas-cmd-options=-v' | FileCheck %s
// RUN: not sparse-opt %s --nvvm-attach-target=O=7 2>&1 | FileCheck %s --check-prefix=BAD

// CHECK: @ab [#nvvm.target<O = 3, chip = "sm_90", flags = {fast, "ptxas-cmd-options" = ["-v"]}, link = ["a.bc"]>]
// CHECK: @b [#nvvm.target<chip = "sm_80">, #nvvm.target<O = 3,
// BAD: error: {{.*}} must be 0 to 3, not 7
gpu.module @ab {}
gpu.module @b [#nvvm.target<chip = "sm_80">] {}
