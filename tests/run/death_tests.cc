// A correct GoogleTest suite whose children die in every way that it can expect.
#include <gtest/gtest.h>

#include <csignal>
#include <string>
#include <vector>

static int *volatile nowhere;

static void die_in_every_way()
{
    std::vector<std::string> held(3, std::string(100, 'x'));
    EXPECT_DEATH(std::abort(), "");
    EXPECT_EXIT(*nowhere = 1, testing::KilledBySignal(SIGSEGV), "");
    EXPECT_EXIT(_exit(3), testing::ExitedWithCode(3), "");
    EXPECT_EXIT(std::exit(4), testing::ExitedWithCode(4), "");
    EXPECT_EXIT(raise(SIGTERM), testing::KilledBySignal(SIGTERM), "");
}

TEST(DeathTest, AfterFork)
{
    die_in_every_way();
}

TEST(DeathTest, AfterExec)
{
    testing::FLAGS_gtest_death_test_style = "threadsafe";
    die_in_every_way();
}
