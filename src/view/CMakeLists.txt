hotline_library(view report format_common)

find_program(ESBUILD esbuild REQUIRED)
set(web ${PROJECT_SOURCE_DIR}/web/src)
set(built ${CMAKE_CURRENT_BINARY_DIR})
file(GLOB inputs CONFIGURE_DEPENDS ${web}/*.ts ${web}/*.css)
add_custom_command(OUTPUT ${built}/main.js ${built}/boot.js ${built}/page.css DEPENDS ${inputs}
                   COMMAND ${ESBUILD} ${web}/main.ts ${web}/boot.ts ${web}/page.css --bundle --minify
                           --target=es2020 --log-level=warning --outdir=${built})
hotline_embed(view page_html ${web}/page.html)
hotline_embed(view page_style ${built}/page.css)
hotline_embed(view page_boot ${built}/boot.js)
hotline_embed(view page_script ${built}/main.js)
