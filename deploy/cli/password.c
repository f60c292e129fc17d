#include "deploy/cli/password.h"

#include "deploy/cli/options.h"
#include "keyspace/base/secret.h"

#include <err.h>
#include <stdio.h>

enum {
    PASSWORD_MAX = 4096
};

static const char *keep(struct slice text) {
    static char password[PASSWORD_MAX + 1];
    if (text.length > PASSWORD_MAX) errx(EXIT_USAGE, "the password is longer than %d bytes", PASSWORD_MAX);
    slice_copy(password, text);
    password[text.length] = '\0';
    return password;
}

const char *password_from_argument(char *argument) {
    const char *password = keep(slice_of(argument));
    memset(argument, '*', strlen(argument));
    return password;
}

const char *password_from_file(const char *path) {
    char bytes[2 * PASSWORD_MAX];
    FILE *file = fopen(path, "re");
    struct slice text = {bytes, file ? fread(bytes, 1, sizeof bytes, file) : 0};
    if (!file || ferror(file)) err(EXIT_USAGE, "cannot read %s", path);
    fclose(file);
    const char *flaw = secret_trim(&text);
    if (flaw) errx(EXIT_USAGE, "%s %s", path, flaw);
    return keep(text);
}
