// SPDX-License-Identifier: MIT
#include "report/demangle.h"

#include <gtest/gtest.h>

#include <vector>

namespace vpmuctl {
namespace {

using Names = std::vector<std::string>;

Names demangled(Names names) {
  std::vector<std::string*> each;
  for (std::string& name : names) {
    each.push_back(&name);
  }
  demangle(each);
  return names;
}

// Each further parameter is a template of the last one, twice.
std::string doubled(size_t times) {
  std::string name = "_Z1f1AIiE";
  for (const char last : std::string("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", times)) {
    name += std::string("S_IS") + last + "_S" + last + "_E";
  }
  return name;
}

TEST(Demangle, AnInvalidNameStays) {
  EXPECT_EQ(demangled({"_Z5parsePKc", "_Z9", doubled(1)}),
            (Names{"parse(char const*)", "_Z9", "f(A<int>, A<A<int>, A<int> >)"}));
}

TEST(Demangle, ManyNamesOutgrowThePipe) {
  EXPECT_EQ(demangled(Names(10000, "_Z5parsePKc")), Names(10000, "parse(char const*)"));
}

TEST(Demangle, ANameThatGrowsTooLongStays) {
  EXPECT_EQ(demangled({doubled(13), "_Z1gv"}), (Names{doubled(13), "g()"}));
}

TEST(Demangle, ANameThatStandsForTerabytesSpoilsNoOther) {
  EXPECT_EQ(demangled({"_Z1gv", doubled(36), "_Z1hv"}), (Names{"g()", doubled(36), "h()"}));
}

TEST(Demangle, ManySuchNamesEndTheAttempt) {
  Names names(1000, doubled(36));
  names.emplace_back("_Z1gv");
  EXPECT_EQ(demangled(names), names);
}

}  // namespace
}  // namespace vpmuctl
