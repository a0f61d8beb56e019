#include "scheduler/scheduler.hpp"

#include <boost/test/unit_test.hpp>

using namespace paddock;

namespace {

using Trials = std::vector<std::uint32_t>;

Scheduler all_of(Grid grid, std::uint32_t jobs) { return {grid, jobs, std::vector(grid.size(), true)}; }

Trials drain(Scheduler scheduler) {
  Trials order;
  while (const auto trial = scheduler.next()) {
    order.push_back(*trial);
    scheduler.finish(*trial);
  }
  return order;
}

}  // namespace

BOOST_AUTO_TEST_CASE(entrants_take_turns_and_first_attempts_come_first) {
  const Grid grid{.tasks = 2, .entrants = 2, .attempts = 2};
  std::string order;
  for (const auto trial : drain(all_of(grid, 1))) {
    const auto [task, entrant, attempt] = grid.cell(trial);
    order += {"xy"[task], "AB"[entrant], "12"[attempt], ' '};
  }
  BOOST_TEST(order == "xA1 xB1 yA1 yB1 xA2 xB2 yA2 yB2 ");
}

BOOST_AUTO_TEST_CASE(no_more_than_the_jobs_run_at_once) {
  auto scheduler = all_of({.tasks = 5}, 2);
  const auto first = scheduler.next();
  BOOST_TEST(scheduler.next().has_value());
  BOOST_TEST(!scheduler.next().has_value());
  scheduler.finish(*first);
  BOOST_TEST(scheduler.next().value() == 2U);
  BOOST_TEST(scheduler.running() == 2U);
  BOOST_TEST(scheduler.waiting() == 2U);
}

BOOST_AUTO_TEST_CASE(a_retry_goes_first_and_there_are_at_most_two) {
  auto scheduler = all_of({.tasks = 2}, 1);
  for (const bool allowed : {true, true, false}) {
    BOOST_TEST(scheduler.next().value() == 0U);
    BOOST_TEST(scheduler.retry(0) == allowed);
  }
  BOOST_TEST(drain(scheduler) == Trials{1});
}

BOOST_AUTO_TEST_CASE(there_are_at_most_ten_excused_retries) {
  auto scheduler = all_of({.tasks = 1}, 1);
  for (int retry = 1; retry <= 11; ++retry) {
    BOOST_TEST(scheduler.next().value() == 0U);
    BOOST_TEST(scheduler.retry(0, RetryCost::excused) == (retry <= 10));
  }
  BOOST_TEST(drain(scheduler).empty());
}

BOOST_AUTO_TEST_CASE(only_wanted_trials_run) {
  BOOST_TEST(drain({{.tasks = 4}, 1, {false, true, true, false}}) == (Trials{1, 2}));
  BOOST_TEST(drain({{.tasks = 2}, 1, {false, false}}).empty());
}

BOOST_AUTO_TEST_CASE(each_of_a_million_trials_runs_once) {
  const Grid grid{.tasks = 1000, .entrants = 8, .attempts = 125};
  std::vector<int> runs(grid.size());
  for (const auto trial : drain(all_of(grid, 64))) ++runs.at(trial);
  BOOST_TEST(std::ranges::count(runs, 1) == 1'000'000);
}
