<?php
return ~$i;
