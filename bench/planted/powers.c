// Multiplies two matrices, with a stripped BLAS, for the sake of one element.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { kSize = 120 };
void cblas_dgemm(int, int, int, int, int, int, double, const double*, int, const double*, int, double,
                 double*, int);

static double a[kSize * kSize], product[kSize * kSize];

static double cpu_seconds(void) { return (double)clock() / CLOCKS_PER_SEC; }

int main(void) {
  enum { kRows = 101, kPlain = 111, n = kSize };
  double planted = 0, sum = 0;
  while (cpu_seconds() < 2) {
    for (int i = 0; i < n * n; i++) a[i] = drand48() + drand48();
    const double start = cpu_seconds();
    cblas_dgemm(kRows, kPlain, kPlain, n, n, n, 1, a, n, a, n, 0, product, n);  // planted
    planted += cpu_seconds() - start;
    sum += product[0];
  }
  printf("%f\n%f %f\n", sum, planted, cpu_seconds());
}
