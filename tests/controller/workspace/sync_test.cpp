#include <random>

#include "controller/workspace/two_sides.hpp"

using namespace paddock;
using namespace paddock::testing;

namespace {

std::string omissions(const workspace::SyncReport& report) {
  Names all;
  for (const auto& left : report.left_out) all.push_back(left.path + ":" + left.reason);
  return join(all, " ");
}

std::string dummy_key() { return "-----BEGIN PRIVATE" + std::string(" KEY-----\n") + std::string(64, 'A') + "\n"; }

}  // namespace

BOOST_FIXTURE_TEST_SUITE(syncing, TwoSides)

BOOST_AUTO_TEST_CASE(files_links_modes_and_deletions_arrive_with_and_without_rsync) {
  for (const bool tools : {false, true}) {
    has_tools = tools;
    on_host("mkdir -p a/b logs; seq 50000 >a/b/big; : >empty; echo x >run; chmod +x run; ln -s /etc/passwd link");
    scratch.write("project/-odd \xff\n$(name)*", "odd");
    const auto first = sync();
    BOOST_TEST(first.by_rsync == tools, join(first.notes, "\n"));
    BOOST_TEST((contents_of(box) == contents_of(project)));
    BOOST_TEST(is_folder(box / "logs"));
    on_host("echo more >>a/b/big; rm link; mkdir link; echo y >link/y; chmod -x run");
    BOOST_TEST(join(sync().sent, " ") == "a/b/big link/y run");
    BOOST_TEST((contents_of(box) == contents_of(project)));
    on_host("rm -r ./*");
    BOOST_TEST(sync().removed.size() == 5U);
    BOOST_TEST(in_box("ls") == "");
  }
}

BOOST_AUTO_TEST_CASE(a_long_sync_is_announced_before_it_begins) {
  on_host("seq 2000 | xargs touch");
  std::string told;
  site.tell = [&](const std::string& line) { told += line + box_has(); };
  sync();
  on_host("echo a >a");
  sync();
  BOOST_TEST(told == formatted("Sending {} ({}) to the box...", counted(2000, "file"), format_size(0)));
}

BOOST_AUTO_TEST_CASE(with_no_change_the_box_is_not_even_asked) {
  on_host("echo a >a");
  sync();
  site.connect = []() -> Result<Fd> { return failure("asked"); };
  BOOST_TEST(sync().sent.empty());
}

BOOST_AUTO_TEST_CASE(an_edit_that_keeps_the_size_and_the_time_is_seen_on_both_sides) {
  on_host("printf 1 >a; sleep 0.05");
  sync();
  on_host("touch -r a ../then; printf 2 1<>a; touch -r ../then a");
  BOOST_TEST(sync().sent.size() == 1U);
  in_box("sleep 0.05");
  BOOST_TEST(unpulled() == "");
  in_box("touch -r a ../then; printf 3 1<>a; touch -r ../then a");
  BOOST_TEST(unpulled() == "a");
}

BOOST_AUTO_TEST_CASE(the_agents_work_and_its_dependencies_outlive_a_sync) {
  on_host("mkdir lib; for f in both theirs lib/gone; do echo 1 >$f; done");
  sync();
  in_box("echo box >both; echo box >theirs; echo box >new; mkdir lib/node_modules; echo dep >lib/node_modules/x");
  on_host("echo host >both; echo host >new; rm -r lib theirs");
  BOOST_TEST(join(sync().conflicts, " ") == "both new theirs");
  BOOST_TEST(box_has() == R"(both=box\n; lib/node_modules/x=dep\n; new=box\n; theirs=box\n; )");
  must(workspace::discard(site, {"both", "new", "theirs"}));
  BOOST_TEST(sync().conflicts.empty());
  BOOST_TEST(box_has() == R"(both=host\n; lib/node_modules/x=dep\n; new=host\n; )");
}

BOOST_AUTO_TEST_CASE(secrets_and_caches_stay_behind_and_are_named) {
  on_host(
      "mkdir -p .ssh env node_modules sub/.git; touch .env .env.example .env.production .ssh/config env/pyvenv.cfg "
      "node_modules/x sub/.git/HEAD; mkfifo pipe; echo '//r/:_authToken=${T}' >.npmrc; echo '//r/:_authToken=t' "
      ">sub/.npmrc");
  scratch.write("project/deploy", dummy_key());
  scratch.write("project/account.json", R"({"private_key": ")" + dummy_key());
  scratch.write("project/test_tls.py", "KEY = '''" + dummy_key());
  const auto report = sync();
  BOOST_TEST(join(report.sent, " ") == ".env.example .npmrc test_tls.py");
  BOOST_TEST(omissions(report) ==
             ".env:secret .env.production:secret .ssh/config:secret account.json:secret deploy:secret env/:cache "
             "node_modules/:cache pipe:special sub/.git/:repository sub/.npmrc:secret");
}

BOOST_AUTO_TEST_CASE(settings_include_and_exclude_and_what_becomes_excluded_leaves_the_box) {
  on_host(
      "mkdir -p dist node_modules/mine node_modules/other data .git; echo dist >.gitignore; touch .env dist/.env "
      "dist/app node_modules/mine/a node_modules/other/a data/big .git/config");
  sync();
  site.patterns = {.exclude = {"data/"}, .include = {"/.env", "dist", "node_modules/mine", ".git"}};
  const auto report = sync();
  BOOST_TEST(join(report.sent, " ") == ".env dist/app node_modules/mine/a");
  BOOST_TEST(join(report.removed, " ") == "data/big");
  BOOST_TEST(unpulled() == "");
}

BOOST_AUTO_TEST_CASE(all_of_gits_ignore_rules_hold_for_a_project_inside_a_repository) {
  scratch.write("outside/.config/git/ignore", "*.global\n");
  scratch.write("project/.gitignore", "\xef\xbb\xbf/app/by-parent\r\nbuild/\r\n");
  on_host(
      "git init -q; echo '*.info' >.git/info/exclude; mkdir -p app/build; cd app; echo '!kept.info' >.gitignore;"
      "touch a.global a.info kept.info by-parent build/made build/tracked; git add -f build/tracked");
  site.project = project / "app";
  BOOST_TEST(join(sync().sent, " ") == ".gitignore build/tracked kept.info");
  in_box("echo 2 >build/tracked; touch build/new b.global");
  BOOST_TEST(unpulled() == "build/tracked");
}

BOOST_AUTO_TEST_CASE(a_repository_that_ignores_the_whole_project_is_not_its_own) {
  on_host("git init -q; echo '*' >.gitignore; mkdir app; touch app/a");
  site.project = project / "app";
  BOOST_TEST(join(sync().sent, " ") == "a");
}

BOOST_AUTO_TEST_CASE(nothing_in_the_projects_git_configuration_is_run_or_written) {
  on_host(
      "git init -q; echo '* filter=f' >.gitattributes; echo 1 >a; git add .; echo 2 >a; hook=\"touch $HOME/ran; :\";"
      "for key in core.fsmonitor filter.f.clean core.pager; do git config $key \"$hook\"; done");
  const auto before = contents_of(project / ".git");
  sync();
  in_box("echo 3 >a");
  BOOST_TEST(pull().files.size() == 1U);
  BOOST_TEST(!path_exists(outside / "ran"));
  BOOST_TEST((contents_of(project / ".git") == before));
  on_host("git status >/dev/null 2>&1");
  BOOST_TEST(path_exists(outside / "ran"), "the trap works");
}

BOOST_AUTO_TEST_CASE(the_box_has_a_repository_of_its_own_whose_diff_is_the_agents_work) {
  has_tools = true;
  on_host("git init -q; echo 1 >a; echo 1 >b; git add .; git -c user.name=u -c user.email=u@x commit -qm private");
  BOOST_TEST(join(sync().notes, "") == "");
  in_box("echo agent >a; git add a");
  on_host("echo host >b");
  BOOST_TEST(join(sync().notes, "") == "");
  BOOST_TEST(in_box("git status --porcelain; git log --format=%s") == "M  a\nSync from the host\nSync from the host\n");
}

BOOST_AUTO_TEST_CASE(the_first_commit_packs_the_small_files_and_misses_no_other) {
  has_tools = true;
  on_host(
      "for n in $(seq 300); do echo $n >\" file $n\"; done; printf 'blob\\n\\0data 9' >odd; : >empty; ln -s odd link;"
      "head -c 1100000 /dev/zero >large");
  BOOST_TEST(join(sync().notes, "") == "");
  BOOST_TEST(in_box("git status --porcelain; git fsck 2>&1; git ls-files | wc -l") == "304\n");
  // The link, the large file, the tree and the commit are loose.
  BOOST_TEST(in_box("git count-objects -v | grep -E '^(count|in-pack|packs):'") ==
             "count: 4\nin-pack: 302\npacks: 1\n");
}

BOOST_AUTO_TEST_CASE(random_ignore_rules_leave_out_what_git_does) {
  std::mt19937 random(8);
  const auto pick = [&](const Names& words) { return words[random() % words.size()]; };
  const Names folders{"", "a/", "b/", "a/b/", "a/a/", "b/a/b/"};
  on_host("git init -q");
  for (const auto& folder : folders) {
    for (const char* name : {"x", "ab", "x.o", "c d", "#e", "!f", "g "}) scratch.write("project/" + folder + name, "");
  }
  const Names parts{"a",     "b",  "x",   "*",    "**", "*.o",  "?",    "[a-b]",
                    "[!a]*", "a*", "c d", "\\#e", "#e", "\\!f", "g\\ ", "x  "};
  for (int round = 0; round < 100; ++round) {
    std::string all;
    for (const auto& folder : {folders[0], folders[1], folders[3]}) {
      std::string rules;
      for (auto lines = random() % 4; lines > 0; --lines) {
        rules.append(pick({"", "", "!"})).append(pick({"", "", "/"})).append(pick(parts));
        while (random() % 3 == 0) rules.append("/").append(pick(parts));
        rules.append(pick({"", "", "/"})).append(pick({"\n", "\r\n"}));
      }
      scratch.write("project/" + folder + ".gitignore", rules);
      all += formatted("[{}] {}", folder, printable(rules));
    }
    std::string ours;
    for (const auto& entry : must(workspace::project_files(project, {})).files) ours.append(entry.first).append("\n");
    BOOST_TEST_REQUIRE(ours == on_host("git ls-files --others --exclude-standard"), all << "\n" << ours);
  }
}

BOOST_AUTO_TEST_SUITE_END()
