#include <stdio.h>

#include "spmv.h"

int main(void) {
  const int64_t starts[] = {0, 2, 3}, columns[] = {0, 2, 1};
  const double entries[] = {1, 2, 3}, xs[] = {1, 10, 100};
  double ys[] = {0.5, 0.5};

  spmv_arg1 a = {.shape = {2, 3}, .positions1 = {starts, 3}, .coordinates1 = {columns, 3},
                 .values = {entries, 3}};
  spmv_arg2 x = {.shape = {3}, .values = xs};
  spmv_arg3 y = {.shape = {2}, .values = ys};
  spmv_results results;
  const char *problem = spmv_run(&a, &x, &y, &results);
  if (problem) {
    fprintf(stderr, "%s\n", problem);
    return 1;
  }
  printf("%g %g\n", results.result1.values[0], results.result1.values[1]);
  spmv_free(&results);
  return 0;
}
