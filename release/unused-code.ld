/* Moves the code that benches/train never ran behind all others. The kernel maps a program's code in
   runs of pages, so a process needs far less memory when the code that it runs lies together. */
SECTIONS { .text.unused : { *(.text.unlikely.* .text.split.*) } } INSERT AFTER .text;
