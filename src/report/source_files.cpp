#include "report/source_files.h"

#include <filesystem>
#include <sstream>
#include <system_error>

#include "report/terminal.h"
#include "support/files.h"
#include "support/text.h"

namespace warpwise::report {
namespace {

namespace fs = std::filesystem;

std::string read_source(const std::string& file) {
  std::string text;
  try {
    if (fs::is_regular_file(file)) text = support::read_file(file);
  } catch (const std::system_error&) {
    return "";
  }
  if (const std::string_view rest = support::without_byte_order_mark(text); rest != text) return std::string(rest);
  if (support::to_utf8(text, "UTF-8")) return text;
  return support::to_utf8(text, support::is_utf16(text) ? "UTF-16" : "GB18030").value_or(text);
}

}  // namespace

const std::vector<std::string>& SourceFiles::lines(const std::string& file) {
  const auto [entry, is_new] = files_.try_emplace(file);
  std::istringstream text(is_new ? read_source(file) : "");
  for (std::string line; std::getline(text, line);) {
    if (line.ends_with('\r')) line.pop_back();
    entry->second.push_back(printable(line));
  }
  return entry->second;
}

std::string SourceFiles::line(const std::string& file, uint32_t number) {
  const std::vector<std::string>& all = lines(file);
  return number >= 1 && number <= all.size() ? all[number - 1] : "";
}

std::string display_path(const std::string& file) {
  std::error_code ignored;
  const fs::path path = fs::path(file).lexically_normal();
  const fs::path relative = path.lexically_relative(fs::current_path(ignored));
  return printable((relative.empty() || *relative.begin() == ".." ? path : relative).native());
}

}  // namespace warpwise::report
