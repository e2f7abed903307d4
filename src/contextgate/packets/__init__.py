"""Typed items in, budgeted text out. Nothing here reads a file or a database."""

from contextgate.packets.items import ContextItem
from contextgate.packets.packet import ContextPacket

__all__ = ["ContextItem", "ContextPacket"]
