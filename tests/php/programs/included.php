<?php
App\spin();  // included
