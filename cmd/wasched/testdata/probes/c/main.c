// Calls every function of the SDK, and uses files as any program does.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "wasched.h"

#define CHECK(condition) ((condition) ? 0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1), 0))

static const char *is(int condition) { return condition ? "true" : "false"; }

static int port(const char *name) { return atoi(getenv(name)); }

// ready reports whether a descriptor gets ready within the time, which is -1 for any.
static int ready(int fd, short event, int millis) { return poll(&(struct pollfd){fd, event}, 1, millis) == 1; }

// rest reads a descriptor to its end, and closes it.
static const char *rest(int fd) {
  char *text = calloc(100, 1);
  for (int size = 0, n; (n = read(fd, text + size, 99 - size)) != 0; size += n) CHECK(n > 0);
  CHECK(close(fd) == 0);
  return text;
}

static void overlap(void) {
  int handles[4], sizes[4] = {0};
  struct pollfd fds[4];
  char bodies[4][8] = {0};
  for (int i = 0; i < 4; i++) {
    handles[i] = wasched_http_open("POST", getenv(i == 0 ? "SILENT" : "TOGETHER"), "");
    fds[i] = (struct pollfd){wasched_http_nonblock(handles[i]), POLLIN};
    CHECK(wasched_http_write(handles[i], &"-abc"[i], 1) == 1);
    int status = wasched_http_send(handles[i]);
    CHECK(status == WASCHED_AGAIN || status == 200);
  }
  for (int left = 3; left > 0;) {
    CHECK(poll(fds, left + 1, -1) > 0 && fds[0].revents == 0);
    int h = handles[left], n = wasched_http_send(h);
    if (n == 200) n = wasched_http_read(h, bodies[left] + sizes[left], 4);
    CHECK(n >= 0 || n == WASCHED_AGAIN);
    if (n > 0) sizes[left] += n;
    if (n == 0) CHECK(wasched_http_close(h) == 0 && close(fds[left--].fd) == 0);
  }
  printf("together %s%s%s\n", bodies[1], bodies[2], bodies[3]);
  printf("unanswered %s\n", is(!ready(fds[0].fd, POLLIN, 20)));

  int followed = wasched_http_open("GET", getenv("MOVED"), ""), stayed = wasched_http_open("GET", getenv("MOVED"), "");
  CHECK(wasched_http_no_redirect(stayed) == 0);
  printf("redirect %d %d\n", wasched_http_send(followed), wasched_http_send(stayed));
}

static void sockets(void) {
  char peeked[2] = {0}, answer[3];
  int fd = wasched_tcp_connect("localhost", port("ECHO_PORT"));
  CHECK(write(fd, "pi", 2) == 2 && send(fd, "ng", 2, 0) == 2 && shutdown(fd, SHUT_WR) == 0);
  CHECK(write(fd, "more", 4) == -1 && errno == EPIPE);
  CHECK(ready(fd, POLLIN, -1) && recv(fd, peeked, 1, MSG_PEEK) == 1 && peeked[0] == 'p');
  printf("echo %s\n", rest(fd));
  struct pollfd closed = {fd, POLLIN};
  CHECK(poll(&closed, 1, -1) == 1 && closed.revents == POLLNVAL);

  static char block[1 << 20];
  fd = wasched_tcp_connect("localhost", port("COUNT_PORT"));
  CHECK(write(fd, block, sizeof block) == sizeof block && shutdown(fd, SHUT_WR) == 0);
  printf("counted %s\n", rest(fd));

  fd = wasched_tcp_connect("localhost", port("TLS_PORT"));
  CHECK(write(fd, "TLS?", 4) == 4 && recv(fd, answer, 3, MSG_WAITALL) == 3 && wasched_tls_start(fd) == 0);
  CHECK(write(fd, "secret", 6) == 6 && shutdown(fd, SHUT_WR) == 0);
  printf("tls %.3s %s\n", answer, rest(fd));

  fd = wasched_tcp_connect("127.0.0.1", port("TLS_PORT"));
  CHECK(write(fd, "TLS?", 4) == 4 && recv(fd, answer, 3, MSG_WAITALL) == 3);
  int result = wasched_tls_start(fd);
  printf("misnamed %s %s\n", is(result == WASCHED_IO), is(strstr(wasched_http_error().data, "certificate") != NULL));

  fd = wasched_tcp_connect("127.0.0.1", port("HTTP_PORT"));
  printf("no socket %s %s\n", is(fd == WASCHED_DENIED), is(strstr(wasched_http_error().data, "tcp://") != NULL));

  fd = wasched_tcp_begin("localhost", port("COUNT_PORT"));
  CHECK(ready(fd, POLLOUT, -1) && wasched_tcp_finish(fd) == 0);
  printf("silent %s", is(read(fd, answer, 1) == -1 && errno == EAGAIN && !ready(fd, POLLIN, 20)));
  printf(" %s\n", is(wasched_tls_begin(fd) == 0 && !ready(fd, POLLOUT, 20)));
}

static void files(void) {
  printf("relative %s\n", rest(open("in/note.txt", O_RDONLY)));
  printf("absolute %s\n", rest(open("/in/note.txt", O_RDONLY)));
  FILE *scratch = fopen("/tmp/scratch", "w"); // wasi-libc has no tmpfile or mkstemp
  CHECK(scratch && fputs("kept", scratch) >= 0 && fclose(scratch) == 0);
  printf("temporary %s\n", rest(open("/tmp/scratch", O_RDONLY)));
  printf("not found %s\n", is(!fopen("/etc/passwd", "r") && errno == ENOENT));

  struct dirent **names;
  CHECK(scandir("/in", &names, NULL, alphasort) == 3 && strcmp(names[2]->d_name, "note.txt") == 0);
  CHECK(scandir(".", &names, NULL, alphasort) > 5 && strcmp(names[2]->d_name, "dev") == 0);
  CHECK(access("/in", R_OK) == 0 && access("/in/note.txt", R_OK) == 0);
  CHECK(access("/in", W_OK) == -1 && access("/in/note.txt", W_OK) == -1 && access("/", W_OK) == -1);
  CHECK(access("/out", W_OK) == 0 && access("/tmp", W_OK) == 0 && access("/tmp/scratch", W_OK) == 0);
  CHECK(!fopen("/in/new", "w") && errno == EROFS && fopen("out/new", "w") && access("out/new", W_OK) == 0);
}

int main(void) {
  wasched_log(WASCHED_WARN, "%d°", 21);
  printf("next %lld\n", wasched_next_time("@daily", 1));
  printf("invalid %s\n", is(wasched_next_time("61 * * * *", 1) == WASCHED_INVALID));
  printf("wake %s\n", is(wasched_wake("in 1h") > 0));
  printf("job %s\n", is(strstr(wasched_job_info("").data, "\"probe\"") != NULL));
  printf("hidden %s\n", is(wasched_job_info("other").len == WASCHED_DENIED));
  printf("jobs %s\n", wasched_list_jobs().data);

  static char big[5000], body[200000];
  if (wasched_set("empty", "", 0) || wasched_set("big", memset(big, 'x', sizeof big), sizeof big)) return 1;
  printf("values %d %zu\n", wasched_get("empty").len, strlen(wasched_get("big").data));
  printf("keys %s\n", wasched_keys().data);
  int first = wasched_delete("big");
  printf("deleted %s %s\n", is(first == 0), is(wasched_delete("big") == WASCHED_NOT_FOUND));
  printf("missing %s\n", is(wasched_get("big").len == WASCHED_NOT_FOUND));
  printf("input %d %d %s %s\n", wasched_input("").len, wasched_input("first").len, is(wasched_input("nobody").len == WASCHED_NOT_FOUND),
         is(wasched_set_output("left\n", 5) == 0));

  int h = wasched_http_open("POST", getenv("ECHO"), "X-Token: sesame"), size = 0;
  if (wasched_http_write(h, "ping-", 5) != 5 || wasched_http_write(h, "pong", 4) != 4) return 1;
  printf("status %d\n", wasched_http_send(h));
  printf("header %s\n", is(strstr(wasched_http_headers(h).data, "X-Seen: POST sesame") != NULL));
  for (int n; (n = wasched_http_read(h, body + size, 4096)) > 0;) size += n;
  printf("body %d %.9s\n", size, body);
  if (wasched_http_close(h)) return 1;

  h = wasched_http_open("GET", getenv("FORBIDDEN"), "");
  printf("denied %s %s\n", is(h == WASCHED_DENIED), is(strstr(wasched_http_error().data, "127.0.0.1") != NULL));
  h = wasched_http_open("GET", getenv("SILENT"), "");
  printf("timeout %s\n", is(wasched_http_timeout(h, 20) == 0 && wasched_http_send(h) < 0));

  overlap();
  sockets();
  files();
}
