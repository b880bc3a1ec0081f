"""eraselora app"""

from argparse import Namespace

from eraselora.cli.commands import settings_of
from eraselora.ui.page import serve


def run(arguments: Namespace) -> None:
    serve(settings_of(arguments), host=arguments.host, public=arguments.share)
