// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/user.h"

#include <pwd.h>

#include "lib/parse.h"

int user_parse(const char *text, u32 *uid, struct error *error)
{
	struct passwd entry, *found;
	char buffer[4096];
	u64 number;

	if (!parse_uint(text, 0, UID_UNKNOWN - 1, &number, error)) {
		*uid = number;
		return 0;
	}
	if (getpwnam_r(text, &entry, buffer, sizeof(buffer), &found) || !found)
		return error_set(error, -EINVAL, "\"%s\" is neither a uid nor a user's name", text);
	*uid = found->pw_uid;
	return 0;
}
