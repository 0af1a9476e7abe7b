"""The settings under which a live booster's first rounds are a plain fit of that size."""

from rising_select.learners._safe import Safe

#: Without DART, which rescales its earlier trees, and the options of `predict`.
LIGHTGBM = Safe(
    # The scikit-learn classes' own.
    "class_weight importance_type"
    # Size, pace and objective.
    " num_iterations num_iteration n_iter num_tree num_trees num_round num_rounds nrounds"
    " num_boost_round max_iter n_estimators learning_rate eta shrinkage_rate objective"
    " objective_type app application loss num_class num_classes is_unbalance unbalance"
    " unbalanced_sets scale_pos_weight sigmoid boost_from_average alpha fair_c"
    " reg_sqrt poisson_max_delta_step tweedie_variance_power"
    # Trees.
    " num_leaves num_leaf max_leaves max_leaf max_leaf_nodes max_depth min_data_in_leaf min_data"
    " min_data_per_leaf min_child_samples min_samples_leaf min_sum_hessian_in_leaf min_hessian"
    " min_sum_hessian_per_leaf min_sum_hessian min_child_weight min_gain_to_split min_split_gain"
    " lambda_l1 reg_alpha l1_regularization lambda_l2 reg_lambda lambda l2_regularization"
    " max_delta_step max_tree_output max_leaf_output path_smooth extra_trees extra_tree"
    " min_data_per_group max_cat_threshold cat_l2 cat_smooth max_cat_to_onehot"
    " monotone_constraints monotone_constraint monotonic_cst mc monotone_constraints_method"
    " monotone_constraining_method mc_method monotone_penalty monotone_splits_penalty ms_penalty"
    " mc_penalty interaction_constraints"
    # Sampling and seeds.
    " bagging_fraction sub_row subsample bagging bagging_freq subsample_freq pos_bagging_fraction"
    " neg_bagging_fraction feature_fraction sub_feature colsample_bytree feature_fraction_bynode"
    " sub_feature_bynode colsample_bynode data_sample_strategy top_rate other_rate seed"
    " random_seed random_state bagging_seed feature_fraction_seed extra_seed data_random_seed"
    " data_seed drop_seed objective_seed"
    # Bins.
    " max_bin max_bins max_bin_by_feature min_data_in_bin bin_construct_sample_cnt"
    " subsample_for_bin feature_pre_filter use_missing zero_as_missing enable_bundle"
    " is_enable_sparse"
    # Threads, logs and stopping, which the race takes over.
    " num_threads num_thread nthread nthreads n_jobs deterministic force_row_wise force_col_wise"
    " histogram_pool_size verbose verbosity metric metrics metric_types first_metric_only"
    " early_stopping_round early_stopping_rounds early_stopping n_iter_no_change"
    " early_stopping_min_delta",
    **dict.fromkeys(("boosting_type", "boosting", "boost"), ("gbdt", "gbrt", "goss")),
    **dict.fromkeys(("device", "device_type"), ("cpu",)),
    **dict.fromkeys(("linear_tree", "linear_trees"), (False,)),
)

#: Without DART and the linear booster, which revise earlier rounds, and "approx", which rewrites
#: the shared bins.
XGBOOST = Safe(
    "n_estimators learning_rate eta objective base_score num_class scale_pos_weight quantile_alpha"
    " huber_slope tweedie_variance_power max_depth max_leaves grow_policy gamma min_split_loss"
    " min_child_weight max_delta_step reg_alpha alpha reg_lambda lambda num_parallel_tree"
    " multi_strategy monotone_constraints interaction_constraints subsample sampling_method"
    " colsample_bytree colsample_bylevel colsample_bynode feature_weights random_state seed"
    " seed_per_iteration max_bin missing enable_categorical feature_types max_cat_threshold"
    " max_cat_to_onehot n_jobs nthread verbosity validate_parameters importance_type eval_metric"
    " early_stopping_rounds use_label_encoder",
    booster=("gbtree",),
    tree_method=("auto", "hist", "exact"),
    device=("cpu",),
)

CATBOOST = Safe(
    "iterations n_estimators num_trees num_boost_round learning_rate eta loss_function objective"
    " class_weights auto_class_weights scale_pos_weight class_names classes_count depth max_depth"
    " grow_policy min_data_in_leaf min_child_samples max_leaves num_leaves l2_leaf_reg reg_lambda"
    " random_strength score_function leaf_estimation_method leaf_estimation_iterations"
    " leaf_estimation_backtracking boosting_type bootstrap_type bagging_temperature subsample"
    " mvs_reg sampling_frequency rsm colsample_bylevel random_seed random_state has_time"
    " border_count max_bin feature_border_type per_float_feature_quantization nan_mode"
    " ignored_features cat_features one_hot_max_size max_ctr_complexity thread_count"
    " verbose silent logging_level metric_period allow_writing_files train_dir name metadata"
    " eval_metric custom_metric custom_loss use_best_model early_stopping_rounds od_type od_wait"
    " od_pval",
    task_type=("CPU",),
    model_shrink_rate=(0,),
    **dict.fromkeys(
        ("boost_from_average", "langevin", "posterior_sampling", "save_snapshot"), (False,)
    ),
)
