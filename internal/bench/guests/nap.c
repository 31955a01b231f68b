// Waits, as a job does that calls a slow service: 200 ms, or as many as it is told.
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
	return usleep(1000 * (argc > 1 ? strtoul(argv[1], NULL, 10) : 200));
}
