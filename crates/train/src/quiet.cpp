// Replaces LightGBM's logger with one that prints nothing.
//
// No setting quiets LightGBM. Its log level and its log callback are thread-local, so OpenMP's
// workers ignore them, and `Log::Fatal` writes to stderr whatever they are.
//
// LightGBM is linked statically, and `utils/log.h` defines these functions inline. That makes them
// weak symbols, so the linker takes the ones here instead. That is outside C++'s one-definition
// rule, so LightGBM's version is pinned. If a release changes them, or a compiler inlines them,
// LightGBM prints again, and the test `lightgbm_prints_nothing` fails.

#include <cstdarg>
#include <cstdio>
#include <stdexcept>

namespace LightGBM {

enum class LogLevel : int;

class Log {
 public:
  static void Debug(const char *format, ...);
  static void Info(const char *format, ...);
  static void Warning(const char *format, ...);
  static void Fatal(const char *format, ...);

 private:
  static void Write(LogLevel level, const char *name, const char *format, va_list values);
};

void Log::Debug(const char *, ...) {}
void Log::Info(const char *, ...) {}
void Log::Warning(const char *, ...) {}
// The compiler makes private copies of those three for some callers, and the copies call this.
void Log::Write(LogLevel, const char *, const char *, va_list) {}

// The C API catches the exception, and keeps its text for `LGBM_GetLastError`.
void Log::Fatal(const char *format, ...) {
  char message[1024];
  va_list values;
  va_start(values, format);
  std::vsnprintf(message, sizeof message, format, values);
  va_end(values);
  throw std::runtime_error(message);
}

}  // namespace LightGBM
