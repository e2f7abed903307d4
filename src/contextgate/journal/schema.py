"""What the journal's tables share. Each store declares its own tables on `metadata`."""

from sqlalchemy import BigInteger, Integer, MetaData

metadata = MetaData()

# SQLite numbers rows by itself only for a key of exactly this type.
Serial = BigInteger().with_variant(Integer(), "sqlite")
