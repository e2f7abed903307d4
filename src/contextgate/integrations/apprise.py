"""Sends notices to Slack, email, a webhook or any other service that Apprise has a URL for."""

from collections.abc import Callable

from contextgate.actions.notice import Notice
from contextgate.errors import ContextGateError, InvalidInput, missing_extra

try:
    import apprise
except ImportError:
    raise missing_extra("notify", "Sending notices") from None

__all__ = ["notifier"]

# A model chose the arguments in a notice, and chat services read `<!channel>` and `<url|text>` as markup.
_NO_MARKUP = str.maketrans("<>", "‹›")


def notifier(url: str) -> Callable[[Notice], None]:
    """Give a callback for `Project.watch`. It raises if the service fails, so that the notice comes again.

    A URL holds a password, so no error shows more of it than its scheme.

    `<` and `>` are sent as angle quotes, so that a model's text cannot mention a channel or disguise a link.
    """
    service = apprise.Apprise()
    scheme = url.partition("://")[0][:20] + "://" if isinstance(url, str) and "://" in url else "no scheme"
    if not (isinstance(url, str) and service.add(url)):
        raise InvalidInput(
            f"Apprise cannot use this URL ({scheme}).",
            "Give one such as slack://TOKEN/#channel, mailtos://USER:PASSWORD@HOST or jsons://HOST/PATH.",
        )

    def send(notice: Notice) -> None:
        if not service.notify(
            notice.text.translate(_NO_MARKUP),
            title=f"contextgate: {notice.kind} {notice.state.replace('_', ' ')}",
            notify_type=apprise.NotifyType.WARNING if notice.is_waiting else apprise.NotifyType.INFO,
            body_format=apprise.NotifyFormat.TEXT,
        ):
            raise ContextGateError(f"The service at {scheme} did not take it.", "Check the URL.")

    return send
