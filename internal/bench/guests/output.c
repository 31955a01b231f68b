// Leaves an output of as many bytes as its argument says.
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  size_t size = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
  FILE *output = fopen(getenv("WASCHED_OUTPUT"), "wb");
  return !output || fwrite(calloc(size + 1, 1), 1, size, output) != size || fclose(output) != 0;
}
