// wasched.h gives a plugin written in C its log, state, HTTP, sockets and the schedules.
//
// A negative result is one of the errors below. Text is UTF-8, and times are Unix
// milliseconds. An answer of any length comes in a wasched_text, whose data you free().
#ifndef WASCHED_H
#define WASCHED_H

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
  WASCHED_NOT_FOUND = -1,
  WASCHED_DENIED = -2,
  WASCHED_INVALID = -3,
  WASCHED_LIMIT = -4,
  WASCHED_IO = -5,
  WASCHED_AGAIN = -6 // only after wasched_http_nonblock
};

typedef enum { WASCHED_DEBUG, WASCHED_INFO, WASCHED_WARN, WASCHED_ERROR } wasched_level;

// data has len bytes and then a NUL. After an error it is NULL, and len is the error.
typedef struct {
  char *data;
  int32_t len;
} wasched_text;

#define WASCHED_IMPORT(name) __attribute__((import_module("wasched"), import_name(#name)))

WASCHED_IMPORT(log) void wasched_raw_log(int32_t level, const char *text, size_t len);
WASCHED_IMPORT(next_time) int64_t wasched_raw_next_time(const char *schedule, size_t len, int64_t after);
WASCHED_IMPORT(wake) int64_t wasched_raw_wake(const char *when, size_t len);
WASCHED_IMPORT(job_info) int32_t wasched_raw_job_info(const char *name, size_t len, char *buf, size_t cap);
WASCHED_IMPORT(list_jobs) int32_t wasched_raw_list_jobs(char *buf, size_t cap);
WASCHED_IMPORT(kv_get) int32_t wasched_raw_kv_get(const char *key, size_t len, char *buf, size_t cap);
WASCHED_IMPORT(kv_set) int32_t wasched_raw_kv_set(const char *key, size_t len, const void *value, size_t value_len);
WASCHED_IMPORT(kv_delete) int32_t wasched_raw_kv_delete(const char *key, size_t len);
WASCHED_IMPORT(kv_keys) int32_t wasched_raw_kv_keys(char *buf, size_t cap);
WASCHED_IMPORT(http_open) int32_t wasched_raw_http_open(const char *method, size_t method_len, const char *url,
                                                        size_t url_len, const char *headers, size_t headers_len);
WASCHED_IMPORT(http_headers) int32_t wasched_raw_http_headers(int32_t handle, char *buf, size_t cap);
WASCHED_IMPORT(http_error) int32_t wasched_raw_http_error(char *buf, size_t cap);
WASCHED_IMPORT(tcp_connect) int32_t wasched_raw_tcp_connect(const char *host, size_t len, int32_t port);
WASCHED_IMPORT(tcp_begin) int32_t wasched_raw_tcp_begin(const char *host, size_t len, int32_t port);

// Returns what a query writes to `buf`, asking again for as long as that is more than `cap`.
#define WASCHED_RETURN_TEXT(query)                    \
  for (int32_t cap = 512;;) {                         \
    char *buf = (char *)malloc((size_t)cap + 1);      \
    int32_t len = buf ? (query) : WASCHED_LIMIT;      \
    if (len >= 0 && len <= cap) {                     \
      buf[len] = '\0';                                \
      return (wasched_text){buf, len};                \
    }                                                 \
    free(buf);                                        \
    if (len < 0) return (wasched_text){NULL, len};    \
    cap = len;                                        \
  }

// Logs a message, formatted as by printf.
__attribute__((format(printf, 2, 3))) static inline void wasched_log(wasched_level level, const char *format, ...) {
  va_list args, again;
  va_start(args, format);
  va_copy(again, args);
  int len = vsnprintf(NULL, 0, format, args);
  char *text = len < 0 ? NULL : (char *)malloc((size_t)len + 1);
  if (text) wasched_raw_log(level, text, vsnprintf(text, (size_t)len + 1, format, again));
  free(text);
  va_end(again);
  va_end(args);
}

// The first time of a schedule after the given one, in the job's zone; 0 for never.
static inline int64_t wasched_next_time(const char *schedule, int64_t after) {
  return wasched_raw_next_time(schedule, strlen(schedule), after);
}

// Asks for one more run, "in 90s" or at a schedule's next time, and returns that time.
static inline int64_t wasched_wake(const char *when) { return wasched_raw_wake(when, strlen(when)); }

// JSON about the named job, or for "" the running one.
static inline wasched_text wasched_job_info(const char *name) {
  WASCHED_RETURN_TEXT(wasched_raw_job_info(name, strlen(name), buf, cap))
}

// A JSON array of the jobs that this one may see.
static inline wasched_text wasched_list_jobs(void) { WASCHED_RETURN_TEXT(wasched_raw_list_jobs(buf, cap)) }

// The output of a job that this one follows or, for "", all of standard input.
static inline wasched_text wasched_input(const char *parent) {
  char path[256];
  snprintf(path, sizeof path, "%s/%s", getenv("WASCHED_INPUTS"), parent);
  FILE *file = *parent ? fopen(path, "rb") : stdin;
  wasched_text text = {NULL, file ? 0 : WASCHED_NOT_FOUND};
  for (int32_t cap = 0; text.len == cap;) {
    char *more = (char *)realloc(text.data, (size_t)(cap = 2 * cap + 512) + 1);
    if (more) {
      text.len += (int32_t)fread(more + text.len, 1, (size_t)(cap - text.len), file);
      (text.data = more)[text.len] = '\0';
    } else {
      free(text.data);
      text = (wasched_text){NULL, WASCHED_LIMIT};
    }
  }
  if (file && *parent) fclose(file);
  return text;
}

// Leaves up to 1 MiB for the jobs that follow, and returns 0. It counts only if this run ends ok.
static inline int32_t wasched_set_output(const void *output, size_t len) {
  FILE *file = fopen(getenv("WASCHED_OUTPUT"), "wb");
  if (!file) return WASCHED_IO;
  size_t written = fwrite(output, 1, len, file);
  return fclose(file) == 0 && written == len ? 0 : WASCHED_LIMIT;
}

// A value of the job's state, or WASCHED_NOT_FOUND.
static inline wasched_text wasched_get(const char *key) {
  WASCHED_RETURN_TEXT(wasched_raw_kv_get(key, strlen(key), buf, cap))
}

// Stores a value. Later runs see it only if this one ends ok.
static inline int32_t wasched_set(const char *key, const void *value, size_t len) {
  return wasched_raw_kv_set(key, strlen(key), value, len);
}

// Removes a key, or returns WASCHED_NOT_FOUND.
static inline int32_t wasched_delete(const char *key) { return wasched_raw_kv_delete(key, strlen(key)); }

// A sorted JSON array of the state's keys.
static inline wasched_text wasched_keys(void) { WASCHED_RETURN_TEXT(wasched_raw_kv_keys(buf, cap)) }

// Begins a request and returns its handle. Headers are "Name: value" lines, or "".
static inline int32_t wasched_http_open(const char *method, const char *url, const char *headers) {
  return wasched_raw_http_open(method, strlen(method), url, strlen(url), headers, strlen(headers));
}

// Limits the request's time. Call it before the first write or the send.
WASCHED_IMPORT(http_timeout) int32_t wasched_http_timeout(int32_t handle, int32_t millis);

// Has a redirect come back as the response. Call it before the first write or the send.
WASCHED_IMPORT(http_no_redirect) int32_t wasched_http_no_redirect(int32_t handle);

// Returns a descriptor to poll(), and later to close(). From here on, the request's calls return
// WASCHED_AGAIN in place of waiting: repeat a write after POLLOUT, and any other after POLLIN.
WASCHED_IMPORT(http_nonblock) int32_t wasched_http_nonblock(int32_t handle);

// Adds to the request's body, and returns len or, after wasched_http_nonblock, how much it took.
WASCHED_IMPORT(http_write) int32_t wasched_http_write(int32_t handle, const void *data, size_t len);

// Ends the request's body, waits for the response, and returns its status.
WASCHED_IMPORT(http_send) int32_t wasched_http_send(int32_t handle);

// The response's headers, as "Name: value" lines.
static inline wasched_text wasched_http_headers(int32_t handle) {
  WASCHED_RETURN_TEXT(wasched_raw_http_headers(handle, buf, cap))
}

// Reads from the response's body, and returns how much: 0 at its end.
WASCHED_IMPORT(http_read) int32_t wasched_http_read(int32_t handle, void *buf, size_t cap);

// Frees the handle. A run can hold only a few.
WASCHED_IMPORT(http_close) int32_t wasched_http_close(int32_t handle);

// Connects to a "tcp://" host of the job's `hosts` grant, by the name that is granted. Returns a
// descriptor for read(), write(), recv(), send(), poll(), shutdown() and close().
static inline int32_t wasched_tcp_connect(const char *host, int32_t port) {
  return wasched_raw_tcp_connect(host, strlen(host), port);
}

// Has the host do TLS on a socket from here on, checked against the name that was dialled.
WASCHED_IMPORT(tls_start) int32_t wasched_tls_start(int32_t fd);

// The same two, without waiting; the descriptor has O_NONBLOCK. After either, poll() for POLLOUT
// and call wasched_tcp_finish, which returns 0 or the error. Even after an error, close() it.
static inline int32_t wasched_tcp_begin(const char *host, int32_t port) {
  return wasched_raw_tcp_begin(host, strlen(host), port);
}
WASCHED_IMPORT(tls_begin) int32_t wasched_tls_begin(int32_t fd);
WASCHED_IMPORT(tcp_finish) int32_t wasched_tcp_finish(int32_t fd);

// Why the last call of wasched_http_*, wasched_tcp_* or wasched_tls_* that failed did so.
static inline wasched_text wasched_http_error(void) { WASCHED_RETURN_TEXT(wasched_raw_http_error(buf, cap)) }

#undef WASCHED_IMPORT
#undef WASCHED_RETURN_TEXT
#endif
