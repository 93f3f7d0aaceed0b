//! Generates the bindings that ext-php-rs lacks and compiles the engine macros, for the PHP that `PHP_CONFIG` names.

use std::{env, ops::RangeInclusive, path::Path, path::PathBuf, process::Command};

use ext_php_rs_build::{ApiVersion, PHPInfo, emit_check_cfg, emit_php_cfg_flags, emit_rerun_if_env_changed, find_php};

const SUPPORTED: RangeInclusive<u32> = 80200..=80599;

const FUNCTIONS: &str = "ap_.*|_php_stream_(read|write|set_option)|zval_try_get_string_func|zend_register_persistent_resource|php_log_err_with_severity|zend_ini_string|zend_list_close|zend_fetch_list_dtor_id|zend_ini_long|php_file_le_p?stream|cfg_get_string|display_ini_entries|gc_possible_root|gc_enable|rc_dtor_func|php_info_print_table_.*\
    |php_socket_strerror|php_set_sock_blocking|zend_add_attribute|zend_argument_(type_|value_)?error|zend_array_dup|zend_call_function\
    |zend_call_known_function|zend_call_method|zend_declare_class_constant_long|zend_error\
    |zend_exception_(error|set_previous)|zend_fiber_switch_(blocked|block|unblock)|zend_get_gc_buffer_(create|grow)\
    |zend_get_resource_handle|zend_create_closure|zend_objects_not_comparable|zend_hash_(destroy|index_del|index_find|index_update|next_index_insert|str_del|str_find|get_current_(data|key_zval)_ex)\
    |zend_hash_(move_forward_ex|internal_pointer_reset_ex)|zend_ini_parse_bool|zend_is_(unwind|graceful)_exit\
    |zend_parse_arg_(long|double|str)_slow|zend_read_property|zend_register_functions|zend_(un)?register_ini_entries\
    |zend_weakrefs_notify|zend_set_memory_limit|zend_update_property|zend_wrong_.*|zend_zval_type_name|zend_create_(internal_iterator_zval|unwind_exit|graceful_exit)\
    |zend_iterator_(init|dtor)|zend_is_iterable|zend_release_fcall_info_cache|zend_is_callable_ex|zend_is_true\
    |zend_get_closure_method_def|zend_lookup_class|zend_stack_(push|top|del_top)|zend_parse_arg_bool_slow|zval_get_long_func|instanceof_function_slow|object_init_ex|convert_to_object|_zend_new_array|zend_object_std_(init|dtor)";
const TYPES: &str = "ap_.*|_?zend_fcall_info|_?zend_get_gc_buffer|_?php_netstream_data_t|php_socket_t|_?zend_module_dep\
    |zend_uchar|pthread_mutex_t|_?zend_attribute(_arg)?|_?zend_ini_entry(_def)?|_?zend_expected_type|_?zend_ptr_stack|smart_str|zend_error_handling_t|(__)?pid_t|timeval|(__)?(time|suseconds)_t";
const VARIABLES: &str = "ZEND_INTERNAL_CLASS|ZEND_ACC_READONLY|zend_ce_.*|spl_ce_(Runtime|Logic)Exception|zend_post_startup_cb|module_registry\
    |zend_autoload|zend_resolve_path|php_stream_(generic_)?socket_ops";

fn php_config(option: &str) -> String {
    let program = env::var("PHP_CONFIG").unwrap_or_else(|_| "php-config".into());
    let output = Command::new(&program).arg(option).output().unwrap_or_else(|error| {
        panic!("cannot run {program}: {error}. Install PHP's development package, or set PHP_CONFIG.")
    });
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

/// For each extension whose structs we mirror: its header, and those structs.
const MIRRORED: [(&str, &str, &str); 7] = [
    ("mysqli", "ext/mysqli/php_mysqli_structs.h", "mysqli_object|MYSQLI_RESOURCE|MY_MYSQL|MY_STMT"),
    ("sockets", "ext/sockets/php_sockets.h", "php_socket"),
    ("pgsql", "ext/pgsql/php_pgsql.h", "pgsql_(link|result)_handle|pgLofp"),
    ("pdo_pgsql", "ext/pdo_pgsql/php_pdo_pgsql_int.h", "pdo_pgsql_(db_handle|stmt)"),
    ("pdo_mysql", "ext/pdo_mysql/php_pdo_mysql_int.h", "pdo_mysql_(db_handle|stmt)"),
    ("pdo_sqlite", "ext/pdo_sqlite/php_pdo_sqlite_int.h", "pdo_sqlite_(db_handle|stmt)"),
    ("redis", "ext/redis/common.h", "redis_object"),
];
/// PHP installs the first of those headers, which need no other library's.
const INSTALLED: usize = 2;

/// Generates the real structs, for `assert_layout!`. The tree that `PHP_SOURCE` names has the headers that are not installed.
fn bind_mirrored_structs(flags: &[String], out: &Path) {
    println!("cargo:rerun-if-env-changed=PHP_SOURCE");
    println!("cargo:rustc-check-cfg=cfg(header, values(any()))");
    let source = env::var("PHP_SOURCE").ok().filter(|source| !source.is_empty());
    let root = PathBuf::from(source.clone().unwrap_or_else(|| php_config("--include-dir")));
    assert!(source.is_none() || root.join("Zend").is_dir(), "PHP_SOURCE does not name a source tree of PHP");
    let mut includes = String::from("#include \"src/zend/engine.h\"\n");
    let mut builder = bindgen::builder().clang_args(flags).clang_args(["-I.", "-I/usr/include/postgresql"]);
    builder = builder.clang_args(
        ["PDO_USE_MYSQLND", "HAVE_PGSQL", "PHP_PGSQL_PRIVATE", "HAVE_SOCKETS"].map(|name| format!("-D{name}=1")),
    );
    for (name, header, structs) in MIRRORED.into_iter().take(if source.is_some() { MIRRORED.len() } else { INSTALLED })
    {
        let has_what_it_needs = !name.contains("mysql") || flags.iter().any(|flag| flag == "-DAP_MYSQLND");
        if root.join(header).exists() && has_what_it_needs {
            println!("cargo:rerun-if-changed={}", root.join(header).display());
            println!("cargo:rustc-cfg=header=\"{name}\"");
            includes += if name == "pdo_sqlite" { "#include <sqlite3.h>\n" } else { "" };
            includes += &format!("#include \"{}\"\n", root.join(header).display());
            builder = builder.allowlist_type(structs);
        }
    }
    let builder = builder.header_contents("mirrored.h", &includes).allowlist_type("zend_object").layout_tests(false);
    let bindings = builder.generate_comments(false).generate().expect("bindings for the extensions' headers");
    bindings.write_to_file(out.join("headers.rs")).expect("a writable OUT_DIR");
}

fn main() {
    emit_rerun_if_env_changed();
    let sources = ["date", "engine", "globals", "mysqlnd", "recursion", "settings", "versions"]
        .map(|name| format!("src/zend/{name}.c"));
    sources.iter().for_each(|source| println!("cargo:rerun-if-changed={source}"));
    println!("cargo:rerun-if-changed=src/zend/engine.h");
    assert!(env::var("CARGO_CFG_TARGET_OS").as_deref() == Ok("linux"), "async_pool builds on Linux only");
    let processor = env::var("CARGO_CFG_TARGET_ARCH").unwrap_or_default();
    assert!(["x86_64", "aarch64"].contains(&&*processor), "async_pool builds for x86-64 and arm64 only");
    let version = php_config("--vernum").parse().unwrap_or(0);
    assert!(SUPPORTED.contains(&version), "async_pool needs PHP 8.2 to 8.5; this is {}", php_config("--version"));

    let info = PHPInfo::get(&find_php().expect("a php binary")).expect("the output of php -i");
    emit_check_cfg();
    emit_php_cfg_flags(ApiVersion::try_from(info.zend_version().expect("the Zend API")).expect("a known Zend API"));
    if info.thread_safety().expect("whether PHP is thread-safe") {
        println!("cargo:rustc-cfg=php_zts");
    }

    let mut flags: Vec<String> = php_config("--includes").split_whitespace().map(String::from).collect();
    flags.push("-D_GNU_SOURCE".into());
    println!("cargo:rustc-check-cfg=cfg(mysqlnd)");
    if Path::new(&php_config("--include-dir")).join("ext/mysqlnd/mysqlnd.h").exists() {
        println!("cargo:rustc-cfg=mysqlnd");
        flags.push("-DAP_MYSQLND".into());
    }

    let out = PathBuf::from(env::var("OUT_DIR").expect("OUT_DIR"));
    bind_mirrored_structs(&flags, &out);
    cc::Build::new().files(sources).flags(&flags).flag("-fno-plt").warnings(false).compile("engine");
    bindgen::builder()
        .header("src/zend/engine.h")
        .clang_args(&flags)
        .allowlist_recursively(false)
        .allowlist_function(FUNCTIONS)
        // PHP's own printf family has the same prefix.
        .blocklist_function("ap_php_.*")
        .allowlist_type(TYPES)
        .opaque_type("pthread_mutex_t")
        .allowlist_var(VARIABLES)
        .allowlist_file(".*/(php_pdo_driver|mysqlnd_structs|mysqlnd_enum_n_def)\\.h")
        .default_non_copy_union_style(bindgen::NonCopyUnionStyle::ManuallyDrop)
        .prepend_enum_name(false)
        .derive_debug(false)
        .layout_tests(false)
        .generate_comments(false)
        .generate()
        .expect("bindings for PHP's headers")
        .write_to_file(out.join("sys.rs"))
        .expect("a writable OUT_DIR");

    // Replaced imports and worker threads point into this library, so it must stay mapped after PHP closes it.
    println!("cargo:rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
