// Calls every function of the SDK.
#include "wasched.h"

static const char *is(int condition) { return condition ? "true" : "false"; }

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
}
