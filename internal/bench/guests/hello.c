// The least that a job can do: start, print a line and exit.
#include <stdio.h>

int main(void) {
	puts("hello");
	return 0;
}
