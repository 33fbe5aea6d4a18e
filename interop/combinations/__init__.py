"""Files that each format's own library writes from seeded choices of layout, packing and type.

A module's `write` makes one file. The command must refuse the arrays whose names start with
`refused`, and read every other as the library does.
"""
