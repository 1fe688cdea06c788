/* An everyday bug: the copy of a name has no room for its terminator.  Under glibc this runs and exits 0. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct user {
    char *name;
};

static char *copy_name(const char *name)
{
    size_t length = strlen(name);
    char *copy = malloc(length);
    for (size_t i = 0; i <= length; i++)
        copy[i] = name[i];
    return copy;
}

static void drop_user(struct user *user)
{
    free(user->name);
    user->name = NULL;
}

int main(void)
{
    struct user user = {copy_name("Ada Lovelace!")};
    printf("Hello, %s\n", user.name);
    drop_user(&user);
    return 0;
}
