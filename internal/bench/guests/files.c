// Works on files four folders down, and prints how many nanoseconds each step took for one file.
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { FOLDERS = 8, FILES = 1000, ALL = FOLDERS * FILES };

static char folders[FOLDERS][16], paths[ALL][32];

static void need(int ok, const char *what) {
	if (!ok) perror(what), exit(1);
}

static long long now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000LL + t.tv_nsec;
}

static void create(int i) {
	int fd = open(paths[i], O_WRONLY | O_CREAT | O_TRUNC, 0666);
	need(fd >= 0 && write(fd, paths[i], 32) == 32 && close(fd) == 0, "create");
}

static void look(int i) {
	struct stat s;
	need(stat(paths[i], &s) == 0 && s.st_size == 32, "stat");
}

static void look_scattered(int i) { look(i % FOLDERS * FILES + i / FOLDERS); }

static void load(int i) {
	char content[64];
	int fd = open(paths[i], O_RDONLY);
	need(fd >= 0 && read(fd, content, sizeof content) == 32 && close(fd) == 0, "read");
}

static void list(int i) {
	if (i % FILES) return;
	DIR *dir = opendir(folders[i / FILES]);
	int names = 0;
	need(dir != NULL, "opendir");
	while (readdir(dir)) names++;
	need(names == FILES + 2 && closedir(dir) == 0, "readdir");
}

static void delete(int i) { need(unlink(paths[i]) == 0, "unlink"); }

int main(void) {
	mkdir("a", 0777), mkdir("a/b", 0777), mkdir("a/b/c", 0777);
	for (int i = 0; i < FOLDERS; i++) sprintf(folders[i], "a/b/c/%d", i), mkdir(folders[i], 0777);
	for (int i = 0; i < ALL; i++) sprintf(paths[i], "%s/file-%d", folders[i / FILES], i);
	void (*steps[])(int) = {create, look, look_scattered, load, list, delete};
	for (size_t step = 0; step < sizeof steps / sizeof *steps; step++) {
		long long began = now();
		for (int i = 0; i < ALL; i++) steps[step](i);
		printf("%lld\n", (now() - began) / ALL);
	}
}
