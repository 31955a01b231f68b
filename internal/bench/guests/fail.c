// Complains, and fails.
#include <stdio.h>

int main(void) {
	fputs("no luck\n", stderr);
	return 1;
}
