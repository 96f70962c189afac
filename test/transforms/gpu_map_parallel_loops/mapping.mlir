// RUN: sparse-opt %s --gpu-map-parallel-loops | FileCheck %s
// RUN: sparse-opt %s --gpu-map-parallel-loops=mapping-policy=innermost-first | FileCheck %s --check-prefix=INNER

// CHECK: mapping = [#gpu.loop_dim_map<processor = sequential, map = (d0) -> (d0), bound = (d0) -> (d0)>]
// CHECK: mapping = {{.*}}thread_x{{.*}}thread_y
// CHECK: mapping = {{.*}}block_x{{.*}}block_y{{.*}}block_z{{.*}}sequential
// INNER: mapping = {{.*}}sequential
// INNER: mapping = {{.*}}thread_y{{.*}}thread_x
// INNER: mapping = {{.*}}block_z{{.*}}block_y{{.*}}block_x{{.*}}sequential
func.func @f(%n: index) {
  scf.parallel (%a, %b, %c, %d) = (%n, %n, %n, %n) to (%n, %n, %n, %n) step (%n, %n, %n, %n) {
    scf.parallel (%i, %j) = (%n, %n) to (%n, %n) step (%n, %n) {
      scf.parallel (%k) = (%n) to (%n) step (%n) {
      }
    }
  }
  return
}
