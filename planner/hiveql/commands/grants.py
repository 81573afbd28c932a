"""GRANT, REVOKE and SHOW GRANT."""

from formats.table import PUBLIC
from planner.errors import UnsupportedError
from planner.hiveql.commands.base import Command, SessionCommand
from planner.hiveql.cursor import Cursor, Kind, TableName

TABLE_PRIVILEGES = ("SELECT", "INSERT", "UPDATE", "DELETE")
DATABASE_PRIVILEGES = (*TABLE_PRIVILEGES, "CREATE")

Subject = TableName | str  # a table or view, or a database


class ChangeGrants(Command):
    revoke: bool
    privileges: tuple[str, ...]
    subject: Subject
    principals: tuple[str, ...]
    grant_option: bool  # WITH GRANT OPTION, or GRANT OPTION FOR


class ShowGrants(SessionCommand):
    principal: str | None
    subject: Subject | None


def parse(cursor: Cursor) -> ChangeGrants:
    revoke = cursor.expect("GRANT", "REVOKE") == "REVOKE"
    grant_option = revoke and cursor.accept("GRANT OPTION FOR")
    privileges = cursor.separated(lambda: _privilege(cursor))
    cursor.expect("ON")
    subject = _subject(cursor)
    possible = DATABASE_PRIVILEGES if isinstance(subject, str) else TABLE_PRIVILEGES
    if "CREATE" in privileges and "CREATE" not in possible:
        raise cursor.error("CREATE is a privilege on a database. Write ON DATABASE name.")
    cursor.expect("FROM" if revoke else "TO")
    principals = cursor.separated(lambda: _principal(cursor))
    grant_option = grant_option or (not revoke and cursor.accept("WITH GRANT OPTION"))
    return ChangeGrants(revoke, possible if "ALL" in privileges else privileges, subject, principals, grant_option)


def show_grants(cursor: Cursor) -> ShowGrants:
    """Read what follows SHOW GRANT."""
    principal = None if cursor.at_end or cursor.at("ON") else _principal(cursor)
    return ShowGrants(principal, _subject(cursor) if cursor.accept("ON") and not cursor.accept("ALL") else None)


def _privilege(cursor: Cursor) -> str:
    if privilege := cursor.accept_one("ALL PRIVILEGES", "ALL", *DATABASE_PRIVILEGES):
        if cursor.at("("):
            raise cursor.located(UnsupportedError, "A privilege on columns is not supported. Grant a view of them.")
        return privilege.split()[0]
    if cursor.at_end:
        raise cursor.unexpected()
    message = f"Granting '{cursor.token.text}' is not supported. There are no roles but public, and the privileges are "
    raise cursor.located(UnsupportedError, message + f"{', '.join(DATABASE_PRIVILEGES)} and ALL.")


def _subject(cursor: Cursor) -> Subject:
    if cursor.accept_one("DATABASE", "SCHEMA"):
        return cursor.name("a database name")
    cursor.accept("TABLE")
    return cursor.table_name()


def _principal(cursor: Cursor) -> str:
    kind = cursor.expect("USER", "ROLE", "GROUP")
    if cursor.token.kind not in (Kind.WORD, Kind.QUOTED):
        raise cursor.unexpected("a name")
    name = cursor.token.text
    if (kind == "ROLE") != (name.lower() == PUBLIC) or kind == "GROUP":
        raise cursor.located(UnsupportedError, f"{kind} {name} is not supported. Name a USER, or ROLE public.")
    cursor.advance()
    return name if kind == "USER" else PUBLIC
