hotline_library(view report format_common)

find_program(ESBUILD esbuild REQUIRED)
set(web ${PROJECT_SOURCE_DIR}/web/src)
set(script ${CMAKE_CURRENT_BINARY_DIR}/page.js)
file(GLOB typescript CONFIGURE_DEPENDS ${web}/*.ts)
add_custom_command(OUTPUT ${script} DEPENDS ${typescript}
                   COMMAND ${ESBUILD} ${web}/main.ts --bundle --minify --target=es2020 --log-level=warning
                           --outfile=${script})
hotline_embed(view page_html ${web}/page.html)
hotline_embed(view page_style ${web}/page.css)
hotline_embed(view page_script ${script})
