// SPDX-License-Identifier: MIT
// relay COMMAND...: carries a command's two output streams and its status over a console that it
// shares with the kernel and the hypervisor, as lines of the form "@vpmu-out DATA@".

#include <ctype.h>
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OUT, ERR, CHILD, WATCHED };

#define OUTPUT_FILE "/run/relay.out"
enum { FILE_POLL_MS = 100 };

// Returns whether there was anything to send. Escaping "(" keeps data from passing for "(XEN)".
static int send_record(const char* stream, int fd) {
  unsigned char data[256];
  ssize_t size = read(fd, data, sizeof data);
  if (size <= 0)
    return 0;
  printf("@vpmu-%s ", stream);
  for (ssize_t i = 0; i < size; i++)
    printf(isprint(data[i]) && !strchr("%(@", data[i]) ? "%c" : "%%%02x", data[i]);
  puts("@");
  return 1;
}

static pid_t start(char** command, int out, int errors) {
  pid_t child = fork();
  if (child < 0)
    err(1, "fork");
  if (child > 0)
    return child;
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(out, STDOUT_FILENO);
  dup2(errors, STDERR_FILENO);
  execvp(command[0], command);
  err(127, "%s", command[0]);
}

// Were its standard output a pipe, perf record would write its data there, not to perf.data. So it
// is a socket, or a file in the lab's small kernels, which have no sockets. Returns if it is a
// file.
static int open_output(int ends[2]) {
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0)
    return 0;
  ends[1] = open(OUTPUT_FILE, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
  ends[0] = open(OUTPUT_FILE, O_RDONLY | O_CLOEXEC);
  if (ends[0] < 0 || ends[1] < 0)
    err(1, OUTPUT_FILE);
  return 1;
}

int main(int argc, char** argv) {
  int out[2];
  int errors[2];
  if (argc < 2)
    errx(2, "usage: relay COMMAND...");
  int is_file = open_output(out);
  if (pipe2(errors, O_CLOEXEC))
    err(1, "pipe");
  pid_t child = start(argv + 1, out[1], errors[1]);

  // The command's exit ends the relay, not the end of its pipes, which a daemon may have kept.
  struct pollfd watched[WATCHED] = {[OUT] = {.fd = is_file ? -1 : out[0], .events = POLLIN},
                                    [ERR] = {.fd = errors[0], .events = POLLIN},
                                    [CHILD] = {.fd = pidfd_open(child, 0), .events = POLLIN}};
  if (watched[CHILD].fd < 0)
    err(1, "pidfd_open");
  for (int sent = 1; sent || !watched[CHILD].revents;) {
    int file_wait = sent ? 0 : FILE_POLL_MS;
    if (poll(watched, WATCHED, is_file ? file_wait : -1) < 0)
      err(1, "poll");
    sent = (is_file || watched[OUT].revents) && send_record("out", out[0]);
    sent |= watched[ERR].revents && send_record("err", errors[0]);
  }

  int status = 0;
  waitpid(child, &status, 0);
  printf("@vpmu-exit %d@\n", WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
  return 0;
}
