add_library(warpwise_report STATIC
  check_json.cpp
  check_merge.cpp
  check_text.cpp
  finding_words.cpp
  occupancy.cpp
  profile/advice.cpp
  profile/baseline.cpp
  profile/charts.cpp
  profile/html.cpp
  profile/lane_pictures.cpp
  profile/markup.cpp
  profile/summary.cpp
  profile/text.cpp
  source_files.cpp
  table.cpp
  terminal.cpp
  units.cpp)
target_link_libraries(warpwise_report PUBLIC warpwise_gpus warpwise_records fmt::fmt)
precompile_standard_headers(warpwise_report <fmt/core.h>)
# It runs once, on little data.
target_compile_options(warpwise_report PRIVATE -O0)
