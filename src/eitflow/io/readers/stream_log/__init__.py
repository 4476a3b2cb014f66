"""The `.eitlog` files of `eitflow serve --record`: a stream's frames, rig and references."""
