"""`dagengine users`: the accounts of the server."""

import sys
from argparse import ArgumentParser, Namespace
from getpass import getpass

from dagengine.access import AccountError, Accounts
from dagengine.interfaces.cli.options import config_directory


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=("list", "add", "password", "remove"))
    parser.add_argument("name", nargs="?", help="the user. A password is asked for, or read from standard input")
    parser.add_argument(
        "--admin", action="store_true", help="with add: the user may do all that you can on this machine"
    )
    parser.add_argument(
        "--inherit",
        action="store_true",
        help="with add: give the user the grants, tables, worksheets and history left under the name",
    )


def run(options: Namespace) -> None:
    accounts = Accounts(config_directory(options))
    if options.action == "list":
        for name, user in sorted(accounts.users().items()):
            print(name, "administrator" if user.administrator else "user", sep="\t")
    elif not options.name:
        raise AccountError(f"Name the user: dagengine users {options.action} NAME")
    elif options.action == "add":
        accounts.add(options.name, _new_password(), options.admin, options.inherit)
    elif options.action == "password":
        accounts.set_password(options.name, _new_password())
    else:
        accounts.remove(options.name)


def _new_password() -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    if (password := getpass("New password: ")) != getpass("The same again: "):
        raise AccountError("The two passwords differ.")
    return password
