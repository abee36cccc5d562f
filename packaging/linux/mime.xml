<?xml version="1.0" encoding="UTF-8"?>
<!-- The formats that the desktop's own database may not know. -->
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
@TYPES@
</mime-info>
