// A sieve and a matrix product: short loop bodies, where metering costs the most.
#include <stdio.h>

enum { LIMIT = 8000000, N = 300 };

static char composite[LIMIT];
static double a[N][N], b[N][N], product[N][N];

static int count_primes(void) {
	int primes = 0;
	for (int i = 2; i < LIMIT; i++) {
		if (composite[i]) continue;
		primes++;
		for (int j = 2 * i; j < LIMIT; j += i) composite[j] = 1;
	}
	return primes;
}

static double sum_of_product(void) {
	for (int i = 0; i < N; i++)
		for (int j = 0; j < N; j++) {
			a[i][j] = (i + j) % 7;
			b[i][j] = (i * j) % 5;
		}
	double sum = 0;
	for (int i = 0; i < N; i++)
		for (int j = 0; j < N; j++) {
			for (int k = 0; k < N; k++) product[i][j] += a[i][k] * b[k][j];
			sum += product[i][j];
		}
	return sum;
}

int main(void) {
	printf("%d %.0f\n", count_primes(), sum_of_product());
	return 0;
}
